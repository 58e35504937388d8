package console_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

func TestAPartitionedQueueIsListedAndDeletedWhole(t *testing.T) {
	v := visit(t, false)
	v.AddFunction("Parcels", localbus.Queue{Name: "parcels", EnablePartitioning: true})
	for _, l := range consoletest.Letters(20, 1, "parcel-%d", "Broken", "fault %d") {
		v.Bury("parcels", l)
	}
	all := v.await("/functions/Parcels/dead", "Dead letters 20", "All 20 dead letters")
	v.await(all.link("parcel-7"), "parcel-7 dead")
	v.confirm(v.post("/functions/Parcels/delete", all.fields("whole")...), "Delete 20", "Deleted 20 of 20").assertLacks("Removed by others")
	v.assertHolds("parcels/$DeadLetterQueue")
}

func TestAListThatCannotSeeEverySessionSaysSo(t *testing.T) {
	simulate(t, func(t *testing.T, v *visitor) {
		v.AddFunction("Steps", localbus.Queue{Name: "steps", RequiresSession: true})
		v.Send("steps", &azservicebus.Message{MessageID: new("pay"), SessionID: new("order-1")})
		if _, err := v.Client.AcceptSessionForQueue(t.Context(), "steps", "order-1", nil); err != nil {
			t.Fatal(err)
		}
		v.await("/functions/Steps/waiting", "Those that a receiver holds are not shown", "None among those that were read", "The latest count is 1").assertLacks("Nothing is waiting")
	})
}

func TestPagesShareOnePace(t *testing.T) {
	const perSecond, letters = 100, 60
	simulate(t, func(t *testing.T, v *visitor) {
		for _, queue := range []string{"orders", "emails"} {
			v.Bury(queue, consoletest.Letters(letters, 1, queue+"-%d", "Broken", "fault %d")...)
		}
		// The console opens its functions anew for another address.
		v.Where.MaxOps, v.Where.Connection = perSecond, strings.Replace(v.Where.Connection, "127.0.0.1", "localhost", 1)
		if err := v.Load(v.Where); err != nil {
			t.Fatal(err)
		}
		start, before := time.Now(), v.Bus.Usage().Credits
		for _, search := range []string{"Orders/dead?q=tea", "Emails/dead?q=tea", "Orders/dead?q=sku", "Emails/dead?q=sku"} {
			v.await("/functions/"+search, "All 60")
		}
		// A second's worth may go at once, and the last page is paid for afterwards.
		if used, allowed := v.Bus.Usage().Credits-before, perSecond*(time.Since(start).Seconds()+1)+letters; used < 4*letters || float64(used) > allowed {
			t.Errorf("four searches took %d operations, where the pace allows %.0f", used, allowed)
		}
	})
}

func TestAListWaitsForABusyBrokerAndIsThenWhole(t *testing.T) {
	const search = ordersPage + "/dead?q=tea"
	simulate(t, func(_ *testing.T, v *visitor) {
		v.Bury("orders", consoletest.Letters(2, 1, "order-%d", "Broken", "fault %d")...)
		v.Bus.Throttle(true)
		v.await(search, "has been busy", "Reading")
		v.Bus.Throttle(false)
		v.watch(search, "All 2 dead letters")
	})
}

func TestADeepSweepIsWarnedOfAndADetachIsNamed(t *testing.T) {
	simulate(t, func(_ *testing.T, v *visitor) {
		v.Bury("emails", consoletest.Letters(5001, 1, "email-%d", "Broken", "fault %d")...)
		v.await(v.post("/functions/Emails/delete", "ref", "5001:email-5001").path, "Delete 1", "detaches a link that holds about 5000", "I accept the risk")

		v.Bus.LimitUnsettled(20)
		job := v.await(v.post("/functions/Emails/delete", "ref", "60:email-60").path, "Delete 1").assertLacks("I accept")
		v.confirm(job, "Delete 1", "Deleted 1 of 1").assert(http.StatusOK, "was detached while it held").assertLacks("Removed by others")
	})
}
