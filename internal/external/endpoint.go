package external

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/format/redact"
	"github.com/sbfunc/sbfunc/internal/format/restform"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

type endpoint struct {
	target  *url.URL
	headers http.Header
	retry   bool
	client  *http.Client
	secrets *redact.Redactor
}

// Endpoint returns a process that posts each message to target in the REST form,
// with the fixed headers. retry says whether Retry-After may set the hold. Errors
// name only target's host. secrets are hidden in them, and must include [redact.URL]'s.
func Endpoint(target *url.URL, headers http.Header, retry bool, secrets *redact.Redactor) func(context.Context, *trigger.Data) (any, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 1024, 1024
	// Many servers drop an idle connection after 5 s, and a request that meets the drop fails.
	transport.IdleConnTimeout = 4 * time.Second
	transport.MaxResponseHeaderBytes = 1 << 20

	e := &endpoint{
		target:  target,
		headers: headers,
		retry:   retry,
		secrets: secrets,
		client: &http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	return e.process
}

func (e *endpoint) process(ctx context.Context, data *trigger.Data) (any, error) {
	request, err := e.newRequest(ctx, data)
	if err != nil {
		return nil, e.unanswered(ctx, err)
	}
	response, err := e.client.Do(request)
	if err != nil {
		return nil, e.unanswered(ctx, err)
	}
	defer response.Body.Close()

	body, encoding, err := readResponse(response)
	if response.StatusCode/100 != 2 {
		if err != nil || encoding != "" {
			body = nil // it is not text, or may end in half of a secret
		}
		return nil, e.refused(response, string(body))
	}
	if err != nil {
		return nil, e.unanswered(ctx, fmt.Errorf("its response: %w", err))
	}

	if isEffects(response.Header.Get("Content-Type")) {
		return e.effects(ctx, body, encoding)
	}

	// The work is done, so a bad header must not make it run again.
	broker, err := restform.ReadBrokerProperties(response.Header.Values(restform.BrokerHeader))
	if err != nil {
		pipeline.Logger(ctx).Warn("ignored a header of the endpoint's response", "error", err)
	}
	result := reply.Message{
		Body:                 body,
		ContentType:          response.Header.Get("Content-Type"),
		Label:                broker.Label,
		TimeToLive:           broker.TimeToLive,
		ScheduledEnqueueTime: broker.ScheduledEnqueueTime,
	}
	if encoding != "" {
		result.Properties = map[string]any{contentEncoding: encoding}
	}
	return result, nil
}

func (e *endpoint) effects(ctx context.Context, body []byte, encoding string) (any, error) {
	if encoding != "" {
		return nil, fmt.Errorf("endpoint %s: its effects have the encoding %.40q, and only gzip is read", e.target.Host, encoding)
	}
	result, err := applyEffects(ctx, body)
	if err != nil {
		return nil, fmt.Errorf("endpoint %s: its effects: %s", e.target.Host, e.secrets.Replace(err.Error()))
	}
	return result, nil
}

// unanswered describes a call that got no whole response. It keeps only the text
// of err, since the errors inside it quote the URL.
func (e *endpoint) unanswered(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("endpoint %s did not answer: %w", e.target.Host, context.Cause(ctx))
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return fmt.Errorf("endpoint %s: %s", e.target.Host, e.secrets.Replace(err.Error()))
}

func (e *endpoint) refused(response *http.Response, body string) error {
	status := strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", http.StatusText(response.StatusCode)))
	if response.StatusCode/100 == 3 {
		status += " (redirects are not followed: set the final URL)"
	}
	// Secrets go before the text is cut, or half of one could stay.
	body = e.secrets.Replace(body)
	err := withQuote(fmt.Errorf("endpoint %s answered %s", e.target.Host, status), body[:min(len(body), maxQuote)])

	switch response.StatusCode {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge,
		http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		return pipeline.DeadLetter(reply.ReasonRejected, err)
	}
	if delay, ok := retryAfter(response.Header.Get("Retry-After")); ok && e.retry {
		return pipeline.RetryAfter(delay, err)
	}
	return err
}

// retryAfter reads seconds or a date.
func retryAfter(value string) (time.Duration, bool) {
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil {
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second, true
	}
	date, err := http.ParseTime(value)
	return max(time.Until(date), 0), err == nil
}
