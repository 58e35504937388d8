package settings

import (
	"fmt"
	"net"
	"strconv"

	"github.com/sbfunc/sbfunc/internal/app"
)

// addStandalone finds what cannot work without a host.
func (s scope) addStandalone(v Values) {
	s.result.Standalone = parse(s, "STANDALONE", v.Standalone, false, app.ParseBool)
	s.result.HealthAddress = parse(s, "HEALTH_ADDRESS", v.HealthAddress, "", parseListenAddress)
	s.result.Drain = parse(s, "DRAIN", v.Drain, DefaultDrain, parseWait)
	if !s.result.Standalone {
		for _, name := range []string{"SBFUNC_HEALTH_ADDRESS", "SBFUNC_DRAIN"} {
			if s.app.Env.Get(name) != "" {
				s.warn("%s has no effect without SBFUNC_STANDALONE: remove it", name)
			}
		}
		return
	}
	if s.app.Env.Get(PortSetting) != "" {
		s.fail("SBFUNC_STANDALONE is true, but a Functions host started this program (%s is set), and both would receive: remove the setting", PortSetting)
	}
	const needsHost = "%s: SBFUNC_STANDALONE is true, but only the Functions host runs %s function: remove it, or set AzureWebJobs_%s_Disabled to true"
	for _, f := range s.app.HTTP {
		if !f.Disabled {
			s.fail(needsHost, f.File(), "an HTTP", f.Name)
		}
	}
	for _, t := range s.app.Timers {
		if !t.Disabled {
			s.fail(needsHost, t.File(), "a timer", t.Name)
		}
	}
}

// parseListenAddress takes a port alone for that port on every interface.
func parseListenAddress(text string) (string, error) {
	if _, err := strconv.ParseUint(text, 10, 16); err == nil {
		return ":" + text, nil
	}
	_, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", fmt.Errorf("%q is not an address to listen on: write it like :8080", text)
	}
	return text, nil
}
