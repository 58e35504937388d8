// Command handler is the soak's handler: the product, with a journal for its log
// and a report of its own footprint.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/isolate"
	"github.com/sbfunc/sbfunc/tests/soak/work"
)

func main() {
	journal, err := work.OpenJournal()
	if err != nil {
		log.Fatal(err)
	}
	if err := os.Setenv("ServiceBusConnection", os.Getenv(work.SidePathSetting)); err != nil {
		log.Fatal(err)
	}
	if !isolate.IsChild() {
		serveFootprint()
	}
	handler.Start(handler.Functions{
		"plain": work.Process, "queued": work.Process, "batched": work.Batch,
		"ordered": work.Process, "handed": work.Process, "consumed": work.Process,
	}, handler.WithLogger(journal))
}

func serveFootprint() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%shttp://%s\n", work.FootprintLabel, listener.Addr())
	fmt.Println("function ready") // sbfunc dev --standalone waits for this line, and the real one is in the journal
	go func() { log.Fatal(http.Serve(listener, http.HandlerFunc(footprint))) }()
}

func footprint(w http.ResponseWriter, _ *http.Request) {
	runtime.GC()
	runtime.GC() // a sync.Pool lets go at the second
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2) // a Builder cannot fail
	_ = json.NewEncoder(w).Encode(work.Footprint{
		LiveHeap:    memory.HeapAlloc,
		Goroutines:  runtime.NumGoroutine() - strings.Count(stacks.String(), "net/http.(*conn).serve("),
		Invocations: strings.Count(stacks.String(), "/internal/pipeline.(*delivery).deliver("),
	})
}
