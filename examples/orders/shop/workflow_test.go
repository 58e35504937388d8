package shop

import (
	"path/filepath"
	"testing"

	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestARedeliveredOrderIsReservedOnce(t *testing.T) {
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "orders.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	order := &trigger.Data{Body: `{"id": "1041", "sku": "tea", "quantity": 2}`, Properties: map[string]any{trigger.Label: reserveStep}}

	var sent []handlertest.Sent
	for range 2 {
		sent = append(sent, handlertest.Run(t.Context(), s.Functions()["workflow"], order, handlertest.Settings{Sessions: true}).Sent...)
	}

	if len(sent) != 2 || sent[0].Label != "OrderReserved" || sent[1].Label != cancelStep {
		t.Errorf("sent %+v, want one event and one cancellation", sent)
	}
	var left int
	if err := s.db.QueryRowContext(t.Context(), `SELECT quantity FROM stock WHERE sku = 'tea'`).Scan(&left); err != nil || left != 98 {
		t.Errorf("%d are left, %v; want 98", left, err)
	}
}
