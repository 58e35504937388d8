package shop

import (
	"encoding/json"
	"net/http"

	"github.com/sbfunc/sbfunc/handler"
)

const (
	maxRequest = 4 << 10
	maxID      = 128 // the limit of a message's id
)

// Accept serves the function "accept". It answers 202 only once the broker has the order.
func Accept(w http.ResponseWriter, r *http.Request) {
	var order Order
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&order)
	if err != nil || order.ID == "" || len(order.ID) > maxID || order.Quantity < 1 {
		http.Error(w, `send an order such as {"id": "1041", "sku": "tea", "quantity": 2}`, http.StatusBadRequest)
		return
	}
	// With the order's id on the message, the queue drops a request that the caller repeats.
	if err := handler.Send(r.Context(), ordersQueue, handler.Message{MessageID: order.ID, Body: order}); err != nil {
		handler.Logger(r.Context()).Error("cannot send the order", "orderId", order.ID, "error", err)
		http.Error(w, "the order may not have been taken: send it again", http.StatusServiceUnavailable)
		return
	}
	w.WriteHeader(http.StatusAccepted)
}
