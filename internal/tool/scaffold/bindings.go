package scaffold

import "strings"

// binding is an entry of function.json.
type binding struct {
	Type      string `json:"type"`
	Direction string `json:"direction"`
	Name      string `json:"name"`

	Queue        string `json:"queueName,omitempty"`
	Topic        string `json:"topicName,omitempty"`
	Subscription string `json:"subscriptionName,omitempty"`
	Connection   string `json:"connection,omitempty"`
	DataType     string `json:"dataType,omitempty"`
	Sessions     bool   `json:"isSessionsEnabled,omitempty"`
	Cardinality  string `json:"cardinality,omitempty"`

	Schedule string `json:"schedule,omitempty"`

	Route     string   `json:"route,omitempty"`
	Methods   []string `json:"methods,omitempty"`
	AuthLevel string   `json:"authLevel,omitempty"`
}

// addBindings writes the function.json of f, and of its retry function.
func (c *changes) addBindings(f Function, connection string, r route) {
	write := func(function string, bindings ...binding) {
		text := indented(map[string][]binding{"bindings": bindings})
		c.create(function+"/function.json", []byte(strings.ReplaceAll(text, "\t", "  ")+"\n"))
	}
	switch {
	case f.Timer != "":
		write(f.Name, binding{Type: "timerTrigger", Direction: "in", Name: "timer", Schedule: f.Timer})
	case f.HTTP != "":
		request := binding{Type: "httpTrigger", Direction: "in", Name: "request", Route: r.template, AuthLevel: "function"}
		if r.Method != "" {
			request.Methods = []string{strings.ToLower(r.Method)}
		}
		write(f.Name, request, binding{Type: "http", Direction: "out", Name: "response"})
	default:
		trigger := binding{Type: "serviceBusTrigger", Direction: "in", Name: "message", Connection: connection, DataType: "binary"}
		if f.Batch { // its retries too, so that those which failed together come back together
			trigger.Cardinality = "many"
		}
		if retries := trigger; f.RetryQueue {
			retries.Queue = f.retryName()
			write(f.retryName(), retries)
		}
		trigger.Queue, trigger.Topic, trigger.Subscription, trigger.Sessions = f.Queue, f.Topic, f.Subscription, f.Sessions
		write(f.Name, trigger)
	}
}
