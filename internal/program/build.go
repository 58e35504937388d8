package program

import (
	"cmp"
	"runtime/debug"
)

// buildID is a hash of the compiled code. sbfunc pack sets it through the linker.
var buildID string

// buildAttrs tell which code is running, since a deployment can leave the old code in place.
func buildAttrs() []any {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return nil
	}
	build := buildID
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			build = cmp.Or(build, setting.Value)
		}
	}
	return []any{"build", cmp.Or(build, "unknown"), "program", info.Path, "version", info.Main.Version, "go", info.GoVersion}
}
