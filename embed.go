// Package sbfunc is the root of the sample app. The library is in the packages
// handler, trigger and reply, and in those below handler.
package sbfunc

import (
	"embed"

	"github.com/sbfunc/sbfunc/internal/tool/scaffold"
)

// A package can embed only the files below it, so the ones that "sbfunc init" copies are embedded here.
//
//go:embed host.json emulator.json local.settings.sample.json azure.yaml
//go:embed infra/*.bicep infra/modules/*.bicep infra/main.parameters.json
var sample embed.FS

// Handing them over on import keeps them out of the public API.
func init() { scaffold.Sample = sample }
