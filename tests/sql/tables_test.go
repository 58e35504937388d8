package sql_test

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/handler/once"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestTheSchemaCanBeMadeAheadAndAgain(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		d.migrate()
		d.migrate()
		expectEnd(t, handlertest.Run(t.Context(), d.store().Wrap(d.pay()), request("p1"), replying), "", "")
		d.expectPostings("p1")
	})
}

func (d *database) migrate() {
	for statement := range strings.SplitSeq(strings.TrimSuffix(once.Schema(d.dialect), ";\n"), ";") {
		d.exec(statement)
	}
}

func TestOnlyMarkedRowsPastTheirRetentionAreSwept(t *testing.T) {
	onEach(t, engines, func(t *testing.T, d *database) {
		d.migrate()
		hoursAgo := func(n int) int64 { return time.Now().Add(-time.Duration(n) * time.Hour).Unix() }
		row := func(id string, retentionHours int, sentAt any) string {
			return fmt.Sprintf("('%s', 1, %d, %d, %v)", id, hoursAgo(4), hoursAgo(4-retentionHours), sentAt)
		}
		rows := []string{row("kept-unmarked", 2, "NULL"), row("kept-marked-lately", 2, hoursAgo(1)), row("kept-of-another-store", 24, hoursAgo(4))}
		for i := range 700 { // more than a batch
			rows = append(rows, row(fmt.Sprint("old-", i), 2, hoursAgo(4)))
		}
		d.exec(`INSERT INTO sbfunc_once (id, version, created_at, keep_until, sent_at) VALUES ` + strings.Join(rows, ", "))

		handlertest.Run(t.Context(), d.store(once.WithRetention(time.Hour)).Wrap(d.pay()), request("p1"), replying)

		stack.Await(t, "the sweep", func() bool { return d.column(`SELECT count(*) FROM sbfunc_once WHERE id LIKE 'old-%'`) == "0" })
		d.expect(3, `SELECT count(*) FROM sbfunc_once WHERE id LIKE 'kept-%'`)
		d.expect(3600, `SELECT keep_until - created_at FROM sbfunc_once WHERE id NOT LIKE 'kept-%'`)
	})
}

// rowV1 must never change: a row may wait for its resubmit across releases.
//
//go:embed testdata/row-v1.json
var rowV1 []byte

func TestAVersion1RowIsFinished(t *testing.T) {
	var row struct {
		ID           string
		Version      int
		Reply, Sends json.RawMessage
	}
	must(t, json.Unmarshal(rowV1, &row))
	onEach(t, engines, func(t *testing.T, d *database) {
		d.migrate()
		d.exec(`INSERT INTO sbfunc_once (id, version, created_at, keep_until, reply, sends) VALUES (?, ?, 1, 604801, ?, ?)`, row.ID, row.Version+1, []byte(row.Reply), []byte(row.Sends))
		run := func() handlertest.Result {
			return handlertest.Run(t.Context(), d.store().Wrap(d.pay()), request("payment-1041"), handlertest.Settings{Reply: true, IdentifyBy: trigger.MessageID})
		}
		expectEnd(t, run(), reply.ReasonSendFailed, "deploy a newer one")

		d.exec(`UPDATE sbfunc_once SET version = ?`, row.Version)
		r := expectEnd(t, run(), "", "")

		at := time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC)
		want := []handlertest.Sent{
			{
				Entity: "payment-events", MessageID: "event-1", Label: "Paid", SessionID: "order-1041", ContentType: "application/json", Body: `{"cents":900}`,
				Properties: map[string]any{"paidAt": at, "parts": int32(2)},
			},
			{Entity: "reminders", MessageID: "event-2", Body: "\xff\x00", Properties: map[string]any{}, TimeToLive: time.Hour, ScheduledEnqueueTime: at},
		}
		if !reflect.DeepEqual(r.Sent, want) {
			t.Errorf("sent\n%+v\nwant\n%+v", r.Sent, want)
		}
		if len(r.Replies) != 1 || r.Replies[0].Body != "receipt 7" || r.Replies[0].ContentType != "text/plain" {
			t.Errorf("replied %+v", r.Replies)
		}
		d.expectPostings()
		d.expect(0, countUnmarked)
	})
}
