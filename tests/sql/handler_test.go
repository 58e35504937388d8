//go:build servers && linux

package sql_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/once"
	"github.com/sbfunc/sbfunc/trigger"
)

// The test's program is also its apps' handler, which these settings make it.
const (
	connectionSetting = "BANK_CONNECTION"
	driverSetting     = "BANK_DRIVER"
	poolSetting       = "BANK_POOL"
	// filesSetting is the folder through which a test directs the handler.
	filesSetting = "BANK_FILES"
	// quietSetting leaves out the log's lines below a warning.
	quietSetting = "BANK_QUIET"
)

// The faults of a payment. Each of these strikes once:
const (
	killBeforeCommit     = "kill-before-the-commit"
	killAfterCommit      = "kill-after-the-commit"
	killBeforeCompleting = "kill-before-completing"
)

// Each of these strikes until the file "fixed" exists:
const (
	declines = "declines"
	panics   = "panics"
	hangs    = "hangs" // and ignores its context
	crashes  = "crashes"
	// overflows sends more than the bus takes.
	overflows = "overflows"
)

func runHandler() {
	db, err := sql.Open(os.Getenv(driverSetting), os.Getenv(connectionSetting))
	if err != nil {
		log.Fatal(err)
	}
	pool, _ := strconv.Atoi(os.Getenv(poolSetting))
	db.SetMaxOpenConns(pool)
	db.SetMaxIdleConns(pool)
	dialect := servers[slices.IndexFunc(servers, func(e engine) bool { return e.driver == os.Getenv(driverSetting) })].dialect

	pay := handler.JSON(func(ctx context.Context, p payment) (json.Number, error) {
		receipt, err := post(ctx, once.Tx(ctx), dialect, p)
		handler.Logger(ctx).Info("posted")
		if err == nil {
			err = misbehave(ctx, p.Fault)
		}
		return receipt, err
	})
	store := once.New(db, dialect, once.HaltSessions())
	level := map[bool]slog.Level{false: slog.LevelInfo, true: slog.LevelWarn}[os.Getenv(quietSetting) != ""]
	handler.Start(handler.Functions{
		"pay":     store.Wrap(pay),
		"refund":  store.Wrap(pay),
		"audit":   store.Wrap(pay),
		"mail":    store.Wrap(pay),
		"routed":  handler.Route(handler.Routes{"*": store.Wrap(pay)}),
		"hidden":  func(ctx context.Context, data *trigger.Data) (any, error) { return store.Wrap(pay)(ctx, data) },
		"by-hand": handler.JSON(byHand{db, dialect}.pay),
	}, handler.WithMiddleware(killAfter), handler.WithLogger(slog.New(slog.NewTextHandler(killingLog{}, &slog.HandlerOptions{Level: level}))))
}

func misbehave(ctx context.Context, fault string) error {
	switch {
	case fault == killBeforeCommit:
		killOnce()
	case fault == "" || isFixed():
	case fault == declines:
		return handler.DeadLetter("Declined", nil)
	case fault == overflows:
		return handler.Send(ctx, events, handler.Message{Body: tooLarge})
	case fault == panics:
		panic("broken")
	case fault == crashes:
		go panic("broken")
		select {}
	case fault == hangs:
		for !isFixed() {
			time.Sleep(10 * time.Millisecond)
		}
	}
	return nil
}

func isFixed() bool {
	_, err := os.Stat(filepath.Join(os.Getenv(filesSetting), "fixed"))
	return err == nil
}

func killOnce() {
	if os.Mkdir(filepath.Join(os.Getenv(filesSetting), "killed"), 0o755) == nil {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

func killAfter(next handler.Process) handler.Process {
	return func(ctx context.Context, data *trigger.Data) (any, error) {
		result, err := next(ctx, data)
		if data.MessageID() == killAfterCommit && err == nil {
			killOnce()
		}
		return result, err
	}
}

// killingLog kills at the line that ends an attempt, which comes between the mark and the completion.
type killingLog struct{}

func (killingLog) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("messageId="+killBeforeCompleting)) && bytes.Contains(line, []byte("outcome=completed")) {
		killOnce()
	}
	return os.Stdout.Write(line)
}

// byHand is the benchmark's baseline: the same work in a plain transaction, with nothing to stop a repeat.
type byHand struct {
	db      *sql.DB
	dialect once.Dialect
}

func (h byHand) pay(ctx context.Context, p payment) (json.Number, error) {
	tx, err := h.db.BeginTx(ctx, nil)
	if err != nil {
		return "", err
	}
	defer tx.Rollback() //nolint:errcheck // after a commit it does nothing
	receipt, err := post(ctx, tx, h.dialect, p)
	if err != nil {
		return "", err
	}
	return receipt, tx.Commit()
}
