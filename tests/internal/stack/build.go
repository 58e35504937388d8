package stack

import (
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Packages for Build and App.Handler.
const (
	Tool    = "./cmd/sbfunc"
	Stock   = "./cmd/handler"
	Fixture = "./tests/fixture"
)

var builds sync.Map // package → func() (string, error)

// Build returns the program of a package, given relative to the module's root.
// It has the race detector if the test has.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	root := Root(t)
	once, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return build(root, pkg) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func build(root, pkg string) (string, error) {
	dir, err := programsFolder(root)
	if err != nil {
		return "", err
	}
	args := []string{"-C", root, "build", "-buildvcs=false", "-ldflags=-w"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		dir, args = filepath.Join(dir, "race"), append(args, "-race")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(dir, strings.ReplaceAll(strings.TrimPrefix(pkg, "./"), "/", "-"))
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", append(args, "-o", path, pkg)...)
	// Linking beside the target lets go rename it into place, so no other package's test sees half a program.
	cmd.Env = append(os.Environ(), "GOTMPDIR="+dir)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build %s: %w\n%s", pkg, err, output)
	}
	return path, touchSources(root, pkg)
}

// programsFolder is shared by a checkout's tests, so one package's link serves all the others. It is
// outside the checkout because each build renews a program's date, which go test would take for a change.
func programsFolder(root string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "sbfunc-tests", fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(root)))), err
}

// DependOn has go test run the test again after a change to the sources of these packages. It
// reuses a result until a file that the test looked at changes, and cannot see what another program reads.
func DependOn(t testing.TB, packages ...string) {
	t.Helper()
	if err := touchSources(Root(t), packages...); err != nil {
		t.Fatal(err)
	}
}

func touchSources(root string, packages ...string) error {
	const files = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{println .}}{{end}}{{range .EmbedFiles}}{{$.Dir}}/{{println .}}{{end}}{{end}}`
	listing, err := exec.Command("go", append([]string{"-C", root, "list", "-deps", "-f", files}, packages...)...).Output()
	if err != nil {
		return fmt.Errorf("go list %s: %w", packages, err)
	}
	for line := range strings.Lines(string(listing) + filepath.Join(root, "go.mod")) {
		file := filepath.Clean(strings.TrimSuffix(line, "\n"))
		_, err = os.Stat(file)
		// A folder's date tells of a new file. The root's also changes with the README.
		if folder := filepath.Dir(file); err == nil && folder != root {
			_, err = os.Stat(folder)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Root returns the module's root folder.
func Root(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

var findRoot = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env GOMOD: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod))), nil
})
