// Sample is a custom handler in the style of Microsoft's sample: net/http, and
// encoding/json into maps. It decodes no body and logs nothing.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
)

func main() {
	http.HandleFunc("/Orders", func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Data, Metadata map[string]any }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		var response struct {
			Outputs     map[string]any
			Logs        []string
			ReturnValue any
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(response)
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("FUNCTIONS_CUSTOMHANDLER_PORT"), nil))
}
