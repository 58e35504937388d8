// Package orders_test runs the whole app: inside the test, and once more under sbfunc dev.
package orders_test

import (
	"database/sql"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/examples/orders/shop"
	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/apptest"
)

func TestAnOrderIsStoredOnceAndReachesBothSubscriptions(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.RunTwice()

	s.order(`{"id": "1041", "sku": "tea", "quantity": 2}`, http.StatusAccepted)
	s.order(`{"id": "1041", "sku": "tea", "quantity": 2}`, http.StatusAccepted)
	s.order(`{"id": "1042", "sku": "tea"}`, http.StatusBadRequest)
	s.order(`{"id": "1043", "sku": "mud", "quantity": 1}`, http.StatusAccepted)

	dead := s.DeadLetters("store")
	if len(dead) != 1 || dead[0].MessageID() != "1043" || dead[0].Properties["DeadLetterReason"] != "UnknownSKU" {
		t.Errorf("got the dead letters %v, want 1043 as UnknownSKU", dead)
	}
	s.wantLogged("customer notified", "orderId=1041")
	s.Advance(24 * time.Hour)
	s.wantLogged("msg=report", "orders=1 invoices=1 totalCents=900")
}

func TestAnOrderOutlastsTheDatabasesOutage(t *testing.T) {
	t.Parallel()
	s := start(t)

	unlock := s.lockDatabase()
	s.order(`{"id": "1044", "sku": "coffee", "quantity": 1}`, http.StatusAccepted)
	s.Advance(5 * time.Minute)
	s.wantLogged("messageId=1044", "outcome=rescheduled", "delay=10m")
	unlock()

	s.Advance(25 * time.Hour)
	s.wantLogged("customer notified", "orderId=1044")
	s.wantLogged("msg=report", "orders=1 invoices=1 totalCents=890")
}

// service is the running app, with its files.
type service struct {
	*apptest.App
	t             *testing.T
	database, log string
}

func start(t *testing.T) *service {
	s := &service{t: t, database: filepath.Join(t.TempDir(), "orders.db"), log: filepath.Join(t.TempDir(), "log")}
	orders, err := shop.Open(t.Context(), s.database)
	s.check(err)
	t.Cleanup(func() { _ = orders.Close() })
	log, err := os.Create(s.log)
	s.check(err)
	t.Cleanup(func() { _ = log.Close() })

	s.App = apptest.Start(t, ".", orders.Functions(),
		handler.WithHTTP(handler.HTTPFunctions{"accept": shop.Accept}),
		handler.WithLogger(slog.New(slog.NewTextHandler(log, nil))),
	)
	return s
}

func (s *service) order(body string, want int) {
	s.t.Helper()
	post(s.t, s.URL()+"/api/orders", body, want)
}

// lockDatabase makes the app's writes fail, as an outage would.
func (s *service) lockDatabase() (unlock func()) {
	s.t.Helper()
	db, err := sql.Open("sqlite", s.database+"?_txlock=exclusive")
	s.check(err)
	s.t.Cleanup(func() { _ = db.Close() })
	tx, err := db.BeginTx(s.t.Context(), nil)
	s.check(err)
	return func() { _ = tx.Rollback() }
}

func (s *service) wantLogged(parts ...string) {
	s.t.Helper()
	log, err := os.ReadFile(s.log)
	s.check(err)
	for line := range strings.Lines(string(log)) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			return
		}
	}
	s.t.Errorf("no line has %q in the log:\n%s", parts, log)
}

func (s *service) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func post(t *testing.T, url, body string, want int) {
	t.Helper()
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != want {
		t.Fatalf("POST %s %s: %s, want %d", url, body, response.Status, want)
	}
}
