# An image that runs the app with no Functions host. It holds what "sbfunc pack"
# would deploy, which is built for linux/amd64 and never includes local settings.
FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go run ./cmd/sbfunc pack --out /handler.zip && mkdir /app /empty && unzip -q /handler.zip -d /app

# This base is empty. For an SBFUNC_COMMAND that needs an interpreter, choose one that has it.
FROM --platform=linux/amd64 scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/local/go/lib/time/zoneinfo.zip /
COPY --from=build --chown=65532:65532 /empty /tmp
COPY --from=build /app /app
WORKDIR /app
ENV SBFUNC_STANDALONE=true SBFUNC_HEALTH_ADDRESS=:8080 ZONEINFO=/zoneinfo.zip
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/app/bin/handler"]
