// Bare is the least that receives with the SDK: no log, no lock renewal and no retry.
// It is in a module of its own, so that no peer becomes a dependency of sbfunc.
//
// Any peer does as this one does. It completes the messages of the queue "requests" in
// the namespace of ServiceBusConnection, CONCURRENCY at once. If REPLY_QUEUE is set, it
// first sends an empty reply, with the fields that sbfunc's has, to the message's ReplyTo
// or else to that queue. If SESSIONS is set, each message is alone in a session.
package main

import (
	"cmp"
	"context"
	"log"
	"os"
	"strconv"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

func main() {
	ctx := context.Background()
	client := must(azservicebus.NewClientFromConnectionString(os.Getenv("ServiceBusConnection"), nil))
	atOnce := must(strconv.Atoi(os.Getenv("CONCURRENCY")))
	if os.Getenv("SESSIONS") == "" {
		receiveMessages(ctx, client, atOnce, os.Getenv("REPLY_QUEUE"))
	}
	for range atOnce {
		go receiveSessions(ctx, client)
	}
	select {}
}

func receiveMessages(ctx context.Context, client *azservicebus.Client, atOnce int, replyQueue string) {
	receiver := must(client.NewReceiverForQueue("requests", nil))
	senders := map[string]*azservicebus.Sender{}
	busy := make(chan struct{}, atOnce)
	for {
		busy <- struct{}{} // waits for one free place
		<-busy
		for _, m := range must(receiver.ReceiveMessages(ctx, cap(busy)-len(busy), nil)) {
			to := *cmp.Or(m.ReplyTo, &replyQueue)
			if to != "" && senders[to] == nil {
				senders[to] = must(client.NewSender(to, nil))
				must(senders[to].NewMessageBatch(ctx, nil)) // attaches once, where concurrent first sends would each attach
			}
			replies := senders[to]
			busy <- struct{}{}
			go func() {
				if replies != nil {
					check(replies.SendMessage(ctx, &azservicebus.Message{
						MessageID: &m.MessageID, CorrelationID: &m.MessageID, SessionID: m.ReplyToSessionID, ApplicationProperties: map[string]any{"ReplyStatus": "ok"},
					}, nil))
				}
				check(receiver.CompleteMessage(ctx, m, nil))
				<-busy
			}()
		}
	}
}

// receiveSessions leaves each session at once, where a real receiver must wait for a second message.
func receiveSessions(ctx context.Context, client *azservicebus.Client) {
	for {
		session := must(client.AcceptNextSessionForQueue(ctx, "requests", nil))
		check(session.CompleteMessage(ctx, must(session.ReceiveMessages(ctx, 1, nil))[0], nil))
		check(session.Close(ctx))
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
