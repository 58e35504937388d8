// Package orders_test runs the whole app under sbfunc dev.
package orders_test

import (
	"database/sql"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"
)

func TestAnOrderIsStoredOnceAndReachesBothSubscriptions(t *testing.T) {
	const coreTools, customHandler = "FUNCTIONS_CORETOOLS_ENVIRONMENT=true", "AzureFunctionsJobHost__customHandler__"
	for name, settings := range map[string][]string{
		"as on Azure":                       nil,
		"as under func start":               {coreTools},
		"as under func start that forwards": {coreTools, customHandler + "enableProxyingHttpRequest=false", customHandler + "enableForwardingHttpRequest=true"},
	} {
		t.Run(name, func(t *testing.T) { placeOrders(t, settings) })
	}
}

func placeOrders(t *testing.T, settings []string) {
	database := filepath.Join(t.TempDir(), "orders.db")
	app := startDev(t, append(settings, "ORDERS_DATABASE="+database, "SBFUNC_STORE_RETRY_DELAY=1s", "SBFUNC_STORE_MAX_ATTEMPTS=1000")...)
	order := func(body string, want int) { t.Helper(); post(t, app.url+"/api/orders", body, want) }

	order(`{"id": "1041", "sku": "tea", "quantity": 2}`, http.StatusAccepted)
	order(`{"id": "1041", "sku": "tea", "quantity": 2}`, http.StatusAccepted)
	order(`{"id": "1042", "sku": "tea"}`, http.StatusBadRequest)
	order(`{"id": "1043", "sku": "mud", "quantity": 1}`, http.StatusAccepted)
	app.await(1, "messageId=1043", "outcome=dead-lettered", "reason=UnknownSKU")
	app.await(1, "function=invoice", "outcome=completed")

	unlock := lock(t, database)
	order(`{"id": "1044", "sku": "coffee", "quantity": 1}`, http.StatusAccepted)
	app.await(1, "messageId=1044", "outcome=rescheduled")
	unlock()
	app.await(2, "function=invoice", "outcome=completed")
	app.await(1, "customer notified", "orderId=1041")
	app.await(1, "customer notified", "orderId=1044")

	post(t, app.url+"/admin/functions/report", `{}`, http.StatusAccepted)
	if report := app.await(1, "msg=report"); !strings.Contains(report, "orders=2 invoices=2 totalCents=1790") {
		t.Errorf("got the report %s", report)
	}
}

// lock makes the app's writes fail, as a database's outage would.
func lock(t *testing.T, database string) (unlock func()) {
	t.Helper()
	db, err := sql.Open("sqlite", database+"?_txlock=exclusive")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	tx, err := db.BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return func() { _ = tx.Rollback() }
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
