package schedule

import (
	"fmt"
	"os"
	"time"
	_ "time/tzdata" // Windows has no database of these names

	"github.com/sbfunc/sbfunc/internal/app"
)

// Zone returns the time zone of an app's schedules: that of its settings, or else this
// machine's. With an error it returns UTC, as the host does on Linux for a name that it does not know.
func Zone(env app.Env) (*time.Location, error) {
	setting, name := env.TimeZone()
	if name == "" || name == os.Getenv("TZ") { // which may also be a file's path
		return time.Local, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return time.UTC, fmt.Errorf("%s is %.80q, which at best a Windows plan knows, so timers run in UTC: write a name such as Europe/Paris", setting, name)
	}
	return zone, nil
}
