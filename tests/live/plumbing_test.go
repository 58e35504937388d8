package live_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

const key = "bGl2ZS1rZXk"

func TestSuitePassesOnTheLocalBus(t *testing.T) {
	t.Parallel()
	_, bus := stack.StartBus(t, ".")
	// What a run that was interrupted may leave behind.
	bus.Send(requests, &azservicebus.Message{Body: []byte("stale")})

	output, err := runLive(t, withKey(bus))
	if err != nil || !strings.Contains(output, "--- PASS: TestLive/five_attempts") {
		t.Errorf("the suite did not pass (%v):\n%s", err, output)
	}
}

func TestSuiteFailsWithTheFix(t *testing.T) {
	t.Parallel()
	_, usersBus := stack.StartBus(t, stack.App{}.Write(t))
	for connection, want := range map[string]string{
		"":                       "set " + connectionVariable,
		key:                      "set " + connectionVariable,
		"SharedAccessKey=" + key: connectionVariable + " is not a connection string",
		withKey(usersBus):        "cannot read " + requests,
	} {
		if output, err := runLive(t, connection); err == nil || !strings.Contains(output, want) {
			t.Errorf("with %q the suite ended with %v, want a failure that says %q:\n%s", connection, err, want, output)
		}
	}
}

func withKey(bus *stack.Bus) string {
	return strings.Replace(bus.ConnectionString, "SAS_KEY_VALUE", key, 1)
}

// runLive runs this test program as make test-live does.
func runLive(t *testing.T, connection string) (string, error) {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.run=^TestLive$", "-test.timeout=8m", "-live")
	cmd.Env = append(os.Environ(), connectionVariable+"="+connection, "GORACE=atexit_sleep_ms=0")
	stack.Build(t, stack.Fixture) // so that go test sees the sources that the other process builds
	output, err := cmd.CombinedOutput()
	if strings.Contains(string(output), key) {
		t.Errorf("the output shows the key:\n%s", output)
	}
	return string(output), err
}
