// Command hasty is a handler that is wrong on purpose: it takes a reply for sent
// before it has sent it. The soak's audit must catch that.
package main

import (
	"context"
	"log"
	"net"
	"os"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/customhandler"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/program"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/tests/soak/work"
)

type hasty struct{ *servicebus.SidePath }

// Send returns at once, and sends when the test says so.
func (h hasty) Send(ctx context.Context, entity string, messages ...*message.Message) (int, error) {
	go func() {
		for !released() {
			time.Sleep(50 * time.Millisecond)
		}
		if _, err := h.SidePath.Send(context.WithoutCancel(ctx), entity, messages...); err != nil {
			log.Print(err)
		}
	}()
	return len(messages), nil
}

func released() bool {
	_, err := os.Stat(os.Getenv(work.ReleaseSetting))
	return err == nil
}

func main() {
	journal := must(work.OpenJournal())
	a := must(app.Load(".", app.NewEnv(os.Environ())))
	var routes []customhandler.Function
	for _, f := range settings.Load(a, func(string) bool { return true }).Functions {
		side := must(servicebus.NewSidePath(f.Connection, f.Entity, pipeline.Logger))
		p := pipeline.New(pipeline.Config{Function: f, Process: program.Chain(work.Process, nil), Sender: hasty{side}, Destination: pipeline.Destination{Sender: side}, Log: journal})
		routes = append(routes, customhandler.NewFunction(f.Function, p, side))
	}
	listener := must(net.Listen("tcp", "127.0.0.1:"+os.Getenv("FUNCTIONS_CUSTOMHANDLER_PORT")))
	log.Fatal(customhandler.NewServer(customhandler.NewHandler(routes, journal), journal).Serve(context.Background(), listener))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
