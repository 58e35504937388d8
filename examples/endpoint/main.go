// This server is a process for SBFUNC_URL. It prices one order for each POST, and
// imports nothing of sbfunc.
//
//	API_KEY=local-key go run ./examples/endpoint
//	SBFUNC_URL=http://127.0.0.1:8080/quote SBFUNC_URL_HEADERS='X-Api-Key: local-key' bin/sbfunc dev
package main

import (
	"crypto/subtle"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the address to serve")
	flag.Parse()
	key := os.Getenv("API_KEY")
	if key == "" {
		log.Fatal("set API_KEY to the key that SBFUNC_URL_HEADERS sends")
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /quote", func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("X-Api-Key")), []byte(key)) != 1 {
			http.Error(w, "wrong key", http.StatusUnauthorized) // a failure, which may be retried
			return
		}
		quote(w, r)
	})
	log.Printf("listening on http://%s/quote", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}

func quote(w http.ResponseWriter, r *http.Request) {
	// The key is the same on every attempt. Work that must not be done twice stores it.
	log.Println("pricing", r.Header.Get("Idempotency-Key"))

	var order struct{ Quantity int }
	if err := json.NewDecoder(r.Body).Decode(&order); err != nil || order.Quantity < 1 {
		http.Error(w, "an order needs a quantity of 1 or more", http.StatusUnprocessableEntity) // a dead letter
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("BrokerProperties", `{"Label":"quote"}`)
	fmt.Fprintf(w, "{\"total\": %d}\n", 4*order.Quantity) // is the reply
}
