package trigger_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/sbfunc/sbfunc/trigger"
)

func ExampleData() {
	data := &trigger.Data{
		Body:       "order 1041 is packed",
		Properties: map[string]any{"priority": int64(5), trigger.MessageID: "m-17", trigger.TimeToLive: 90.0},
	}

	priority, _ := data.Properties["priority"].(int64)
	fmt.Println(data.MessageID(), data.TimeToLive(), priority, data.Text())
	// Output: m-17 1m30s 5 order 1041 is packed
}

// A byte order mark is not part of the text, so the exact bytes come too.
func ExampleData_MarshalJSON() {
	encoded, err := json.Marshal(trigger.Data{Body: "\ufeffhi", Properties: map[string]any{trigger.Label: "greeting"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(encoded))
	// Output: {"body":"hi","bodyBase64":"77u/aGk=","properties":{"BrokerProperties.Label":"greeting"}}
}
