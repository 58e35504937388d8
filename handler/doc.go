// Package handler runs a process for each Azure Service Bus message, as an Azure
// Functions custom handler:
//
//	func main() {
//		handler.Start(handler.Functions{"function_trigger": handler.JSON(quote)})
//	}
//
// The Functions host receives and scales. This package runs the process, sends its
// result as a reply, spaces its retries, and dead-letters with a reason. The queue
// and the connection come from function.json, and the rest from SBFUNC_ app
// settings.
//
// A message is delivered at least once, unless it is consumed immediately: after a
// crash it runs again, even if its process had finished. Make processes idempotent.
package handler
