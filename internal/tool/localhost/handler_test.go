package localhost_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localhost"
)

func TestTimeoutKillsTheWholeHandlerAndIsNoCrash(t *testing.T) {
	simulate(t, broker.Queue{}, func(r *rig) {
		r.start(hostJSON + "functionTimeout=00:00:02")
		r.send("q", "m")
		r.expect("m#1").answer(http.StatusOK, "") // hangs
		r.expect("m#2")
		r.expect("m#3")
		r.expect("m#4").succeed()
		r.await("broker: q completed m")
		r.count("hangs until functionTimeout", 1)
		r.count("host: the handler is ready", 4)
	})
}

func TestCrashSpendsOneDeliveryOfEachRunningMessage(t *testing.T) {
	r := queueRig(t, broker.Queue{})
	r.start()
	r.send("q", "neighbour")
	r.expect("neighbour#1")
	r.send("q", "crash")
	r.expect("crash#1").answer(http.StatusOK, "{}", "Exit", "2")
	for range 2 {
		c := r.next()
		if c.text("DeliveryCount") != "2" {
			t.Errorf("got the delivery %s, want a second one", c)
		}
		c.succeed()
	}
	r.await("broker: q completed neighbour")
	r.await("broker: q completed crash")
}

func TestThirdCrashStopsTheHost(t *testing.T) {
	r := queueRig(t, broker.Queue{})
	host := r.start()
	r.send("q", "m")
	for n := 1; n <= 3; n++ {
		r.expect(fmt.Sprint("m#", n)).answer(http.StatusOK, "{}", "Exit", "7", "Stderr", "a", "Stderr", "b", "Stderr", "c", "Stderr", "d")
	}
	r.wantError(host.Wait(), "gives up after 3 crashes: the handler ended (exit status 7); its last errors: b | c | d")
	r.count("host: the handler is ready", 3)
	r.count("broker: q dead-lettered", 0)
}

func TestAfterExitCodeZeroEveryDeliveryFails(t *testing.T) {
	r := queueRig(t, broker.Queue{MaxDeliveryCount: 3})
	r.start()
	r.send("q", "m")
	r.expect("m#1").answer(http.StatusOK, "{}", "Exit", "0")
	r.await("exited with code 0")
	r.send("q", "healthy")
	r.await("broker: q dead-lettered healthy")
	r.count("host: the handler is ready", 1)
	r.count("broker: q completed", 0)
}

func TestExitCode200RestartsAndIsNoCrash(t *testing.T) {
	r := queueRig(t, broker.Queue{})
	r.start()
	r.send("q", "m")
	for n := 1; n <= 4; n++ { // a delivery waits for the restart, so none is spent on it
		r.expect(fmt.Sprint("m#", n)).answer(http.StatusOK, "{}", "Exit", "200")
	}
	r.expect("m#5").succeed()
	r.await("broker: q completed m")
	r.count("level=ERROR", 0)
}

func TestAHandlerThatClosesItsPortFailsEveryDelivery(t *testing.T) {
	r := queueRig(t, broker.Queue{MaxDeliveryCount: 100})
	r.start()
	r.send("q", "m")
	r.expect("m#1").answer(http.StatusInternalServerError, "", "Close-Port", "true")
	r.await("broker: q dead-lettered m")
	r.count("host: the handler is ready", 1)
}

func TestStopGivesMessagesBack(t *testing.T) {
	for name, sessions := range map[string]bool{"plain": false, "sessions": true} {
		t.Run(name, func(t *testing.T) {
			r := queueRig(t, broker.Queue{RequiresSession: sessions})
			host := r.start()
			r.send("q", "a/1")
			c := r.expect("a/1#1")
			host.Stop()
			<-c.Context().Done() // the handler is gone
			if err := host.Wait(); !errors.Is(err, context.Canceled) {
				t.Errorf("Wait() = %v, want context.Canceled", err)
			}
			r.start()
			r.next().succeed()
			r.await("broker: q completed a/1")
			r.count("lock-expired", 0)
		})
	}
}

func TestOutputLevels(t *testing.T) {
	r := queueRig(t, broker.Queue{})
	r.start()
	r.send("q", "m")
	r.next().answer(http.StatusOK, "{}", "Stdout", "a warning on stdout", "Stderr", "broken", "Stderr", "a WARNING")
	r.await(`level=INFO msg="handler: a warning on stdout"`)
	r.await(`level=ERROR msg="handler: broken"`)
	r.await(`level=WARN msg="handler: a WARNING"`)
}

func TestStartSaysWhyItFailed(t *testing.T) {
	r := queueRig(t, broker.Queue{})
	_, err := r.tryStart("FAKE_REFUSE=a bad setting")
	r.wantError(err, "a bad setting")
	_, err = r.tryStart(hostJSON + "customHandler__description__defaultExecutablePath=bin/missing")
	r.wantError(err, "build it, or correct defaultExecutablePath")
}

func TestManualRun(t *testing.T) {
	r := queueRig(t, broker.Queue{})
	var host *localhost.Host
	admin := localhost.Admin(func() *localhost.Host { return host })
	post := func(name, contentType, body string, want int) {
		t.Helper()
		request := httptest.NewRequest(http.MethodPost, "/admin/functions/"+name, strings.NewReader(body))
		request.Header.Set("Content-Type", contentType)
		response := httptest.NewRecorder()
		if admin.ServeHTTP(response, request); response.Code != want {
			t.Errorf("%s, %s, %.20s: got %d %s, want %d", name, contentType, body, response.Code, response.Body, want)
		}
	}
	post("f", "application/json", `{}`, http.StatusServiceUnavailable)
	host = r.start()
	post("other", "application/json", `{}`, http.StatusNotFound)
	post("f", "text/plain", `{}`, http.StatusUnsupportedMediaType)
	post("f", "application/json", `{"input": {"a": 1}}`, http.StatusBadRequest)
	post("f", "application/json", `{"input": "`+strings.Repeat("x", 1<<20)+`"}`, http.StatusBadRequest)
	post("F", "application/json", `{"input": "m"}`, http.StatusAccepted)

	c := r.next()
	if c.Data["message"] != "bQ==" || c.Metadata["Client"] != nil || strings.Trim(c.text("LockToken"), "0-") != "" {
		t.Errorf("not a manual run: %v %v", c.Data, c.Metadata)
	}
	c.succeed()
	r.await("the manual run succeeded")
}
