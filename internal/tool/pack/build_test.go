package pack

import (
	"maps"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

// source returns a module whose handler imports the package example.com/app/db, with files.
func source(files tree) tree {
	module := tree{
		"go.mod":              "module example.com/app\n",
		"cmd/handler/main.go": "package main\nimport _ \"example.com/app/db\"\nfunc main() {}\n",
		"db/db.go":            "package db\n",
	}
	maps.Copy(module, files)
	return module
}

func TestCgo(t *testing.T) {
	const (
		inC     = "package db\nimport \"C\"\n"
		inGo    = "//go:build !cgo\n\npackage db\n"
		refusal = "example.com/app/db needs cgo"
	)
	for name, tt := range map[string]struct {
		files                tree
		wantErr, wantWarning string
	}{
		"only the standard library's": {files: tree{"db/net.go": "package db\nimport _ \"os/user\"\n"}},
		"for another system":          {files: tree{"db/c_darwin.go": inC}},
		"a file that is dropped":      {files: tree{"db/c.go": inC}, wantErr: refusal},
		"a package that is dropped":   {files: tree{"db/db.go": inC}, wantErr: refusal},
		"a stub":                      {files: tree{"db/c.go": inC, "db/stub.go": inGo + `func Open() { panic("built with CGO_ENABLED=0") }`}, wantErr: refusal},
		"a fallback":                  {files: tree{"db/c.go": inC, "db/pure.go": inGo}, wantWarning: "example.com/app/db uses cgo"},
		"an import that is dropped": {
			files:       tree{"db/fast.go": "//go:build cgo\n\npackage db\nimport _ \"example.com/app/db/c\"\n", "db/c/c.go": inC},
			wantWarning: "example.com/app/db/c uses cgo",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := selection{root: newApp(t, source(tt.files))}
			err := s.checkCgo(t.Context(), layout.DefaultMain)
			if (err == nil) != (tt.wantErr == "") || err != nil && !strings.Contains(err.Error(), tt.wantErr) {
				t.Errorf("got the error %v, want %q", err, tt.wantErr)
			}
			if got := strings.Join(s.warnings, ""); (got == "") != (tt.wantWarning == "") || !strings.Contains(got, tt.wantWarning) {
				t.Errorf("got the warning %q, want %q", got, tt.wantWarning)
			}
		})
	}
}
