package shop

import (
	"encoding/json"
	"net/http"

	"github.com/sbfunc/sbfunc/handler"
)

const (
	maxRequest = 4 << 10
	maxID      = 100 // a message's id may have 128 characters
)

// HTTP has the HTTP functions by their folders.
var HTTP = handler.HTTPFunctions{"accept": acceptOrder, "pay": acceptPayment}

func acceptOrder(w http.ResponseWriter, r *http.Request) {
	var order Order
	if !decode(w, r, &order) || !isID(order.ID) || order.Quantity < 1 {
		http.Error(w, `send an order such as {"id": "1041", "sku": "tea", "quantity": 2}`, http.StatusBadRequest)
		return
	}
	enqueue(w, r, handler.Message{Label: reserveStep, MessageID: "order-" + order.ID, SessionID: order.ID, Body: order})
}

func acceptPayment(w http.ResponseWriter, r *http.Request) {
	var payment Payment
	if !decode(w, r, &payment) || !isID(payment.ID) || !isID(payment.OrderID) {
		http.Error(w, `send a payment such as {"id": "7", "orderId": "1041", "cents": 900}`, http.StatusBadRequest)
		return
	}
	enqueue(w, r, handler.Message{Label: payStep, MessageID: "payment-" + payment.ID, SessionID: payment.OrderID, Body: payment})
}

func decode(w http.ResponseWriter, r *http.Request, into any) bool {
	return json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(into) == nil
}

func isID(id string) bool { return id != "" && len(id) <= maxID }

// enqueue answers 202 only once the broker has the step. Its id comes from the caller's, and
// SBFUNC_IDENTIFY_BY names that id, so a request that the caller repeats is done once.
func enqueue(w http.ResponseWriter, r *http.Request, step handler.Message) {
	if err := handler.Send(r.Context(), ordersQueue, step); err != nil {
		handler.Logger(r.Context()).Error("cannot send the step", "messageId", step.MessageID, "error", err)
		http.Error(w, "the request may not have been taken: send it again", http.StatusServiceUnavailable)
		return
	}
	w.WriteHeader(http.StatusAccepted)
}
