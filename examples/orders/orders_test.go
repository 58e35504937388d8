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

func TestAPaidOrderIsShippedAndBilledOnce(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.RunTwice()

	for range 2 {
		s.order(`{"id": "1041", "sku": "tea", "quantity": 2}`)
		s.pay(`{"id": "7", "orderId": "1041", "cents": 900}`)
	}

	s.Advance(24 * time.Hour)
	s.wantLogged("event=OrderShipped", "orderId=1041")
	s.wantLogged("msg=report", "shipped=1 cancelled=0 inStock=198 billedCents=900")
	s.wantDeadLetters()
}

func TestAnUnpaidOrderIsCancelled(t *testing.T) {
	t.Parallel()
	s := start(t)

	s.order(`{"id": "1042", "sku": "tea", "quantity": 2}`)
	s.Advance(31 * time.Minute)
	s.wantLogged("event=OrderCancelled", "orderId=1042")
	s.pay(`{"id": "8", "orderId": "1042", "cents": 900}`)

	s.Advance(24 * time.Hour)
	s.wantLogged("event=PaymentRefused", "orderId=1042")
	s.wantLogged("msg=report", "shipped=0 cancelled=1 inStock=200 billedCents=0")
}

func TestAnOrderThatCannotBeReservedTakesNoPayment(t *testing.T) {
	t.Parallel()
	s := start(t)

	s.order(`{"id": "1043", "sku": "tea", "quantity": 101}`)
	s.pay(`{"id": "9", "orderId": "1043", "cents": 45450}`)
	s.order(`{"id": "1044", "sku": "tea", "quantity": 1}`)

	s.wantDeadLetters("OutOfStock", "SessionHalted")
	s.wantLogged("event=OrderDelayed", "orderId=1043")
	s.wantLogged("event=OrderReserved", "orderId=1044")
}

func TestAnOrderOutlastsTheDatabasesOutage(t *testing.T) {
	t.Parallel()
	s := start(t)

	unlock := s.lockDatabase()
	s.order(`{"id": "1045", "sku": "coffee", "quantity": 1}`)
	s.pay(`{"id": "10", "orderId": "1045", "cents": 890}`)
	s.Advance(time.Minute)
	s.wantLogged("messageId=order-1045", "outcome=postponed")
	unlock()

	s.Advance(24 * time.Hour)
	s.wantLogged("messageId=order-1045", "attempt=1 ", "outcome=completed")
	s.wantLogged("msg=report", "shipped=1 cancelled=0 inStock=199 billedCents=890")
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
		handler.WithHTTP(shop.HTTP),
		handler.WithFinalFailure(shop.ReportDelay),
		handler.WithLogger(slog.New(slog.NewTextHandler(log, nil))),
	)
	return s
}

func (s *service) order(body string) { post(s.t, s.URL()+"/api/orders", body, http.StatusAccepted) }
func (s *service) pay(body string)   { post(s.t, s.URL()+"/api/payments", body, http.StatusAccepted) }

func (s *service) wantDeadLetters(reasons ...any) {
	s.t.Helper()
	var got []any
	for _, dead := range s.DeadLetters("workflow") {
		got = append(got, dead.Properties["DeadLetterReason"])
	}
	if len(got) != len(reasons) || slices.ContainsFunc(reasons, func(reason any) bool { return !slices.Contains(got, reason) }) {
		s.t.Errorf("the dead letters have the reasons %q, want %q", got, reasons)
	}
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
