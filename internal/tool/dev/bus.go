package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

// Addresses say where the local bus listens.
type Addresses struct {
	AMQP, HTTP string
}

// RunBus serves the entities in configFile, as it was last saved, until ctx ends.
// It allows so many credits a second, or any number if that is 0.
func RunBus(ctx context.Context, configFile string, addresses Addresses, credits int, out io.Writer) error {
	bus, err := startBus(configFile, addresses, newLogger(out))
	if err != nil {
		return err
	}
	defer bus.Close()
	bus.LimitCredits(credits)
	defer bus.record(newLogger(out))()
	announce(out, bus.rows())
	bus.reloadOnSave(ctx)
	return nil
}

type runningBus struct {
	*localbus.Bus
	configFile string
	config     localbus.Config
	broken     bool // the file no longer loads
	log        *slog.Logger
}

func startBus(configFile string, addresses Addresses, log *slog.Logger) (*runningBus, error) {
	config, err := localbus.LoadConfig(configFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist: the local bus needs it for its queues and topics, so copy the sample app's", configFile)
	}
	if err != nil {
		return nil, err
	}
	bus, err := localbus.Start(config, localbus.Options{AMQPAddr: addresses.AMQP, HTTPAddr: addresses.HTTP, Logger: log})
	if err != nil {
		flag := "--http"
		if isListenError(err, addresses.AMQP) {
			flag = "--amqp"
		}
		return nil, explainListen(err, flag)
	}
	b := &runningBus{Bus: bus, configFile: configFile, config: config, log: log}
	b.warn()
	return b, nil
}

func (b *runningBus) rows() []row {
	return []row{
		{"AMQP", b.AMQPAddr()},
		{"REST", b.HTTPURL()},
		{"Connection", b.ConnectionString()},
	}
}
