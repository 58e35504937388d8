// Dist writes the release archives: for each platform, the tool and an app folder
// that it can run and pack on a machine with no Go. Run it at the module's root.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/archive"
	"github.com/sbfunc/sbfunc/internal/tool/layout"
	"github.com/sbfunc/sbfunc/internal/tool/pack"
)

const versionVariable = "github.com/sbfunc/sbfunc/internal/tool/cli.version"

func main() {
	out := flag.String("out", "dist", "the `folder` to write to")
	version := flag.String("version", "", "the `version` to stamp (default: what git describe says)")
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64", "comma-separated `OS/ARCH` pairs")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*out, *version, strings.Split(*platforms, ",")); err != nil {
		log.Fatalln("dist:", err)
	}
}

func run(out, version string, platforms []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if version == "" {
		version = describe(ctx)
	}
	if !regexp.MustCompile(`^[\w.+-]+$`).MatchString(version) {
		return fmt.Errorf("the version %q cannot be part of a file's name: give one such as -version v1.2.0", version)
	}
	scratch, err := os.MkdirTemp("", "sbfunc-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	r := release{version: version, scratch: scratch}
	for _, platform := range platforms {
		goos, goarch, ok := strings.Cut(platform, "/")
		if !ok {
			return fmt.Errorf("%q is not a platform: write it like linux/amd64", platform)
		}
		written, err := r.write(ctx, pack.Target{OS: goos, Arch: goarch}, out)
		if err != nil {
			return err
		}
		fmt.Println(written)
	}
	return nil
}

func describe(ctx context.Context) string {
	output, err := exec.CommandContext(ctx, "git", "describe", "--tags", "--always", "--dirty").Output()
	if err != nil {
		return "devel" // a copy of the source with no history
	}
	return strings.TrimSpace(string(output))
}

type release struct {
	version string
	scratch string // holds the built programs
}

// write writes one platform's archive into the folder out, and returns its path.
func (r release) write(ctx context.Context, target pack.Target, out string) (string, error) {
	content, err := r.content(ctx, target)
	if err != nil {
		return "", err
	}
	top := fmt.Sprintf("sbfunc-%s-%s-%s", r.version, target.OS, target.Arch)
	files := archive.Files{}
	for name, file := range content {
		files[path.Join(top, name)] = file
	}
	base := filepath.Join(out, top)
	if target.OS == "windows" {
		return base + ".zip", files.WriteZip(base + ".zip")
	}
	return base + ".tar.gz", files.WriteTarGz(base + ".tar.gz")
}

func (r release) content(ctx context.Context, target pack.Target) (archive.Files, error) {
	appFiles, err := pack.AppFiles(".")
	if err != nil {
		return nil, err
	}
	files := archive.Files{
		"README.md":                      "README.md",
		"CHANGELOG.md":                   "CHANGELOG.md",
		"LICENSE":                        "LICENSE",
		"app/emulator.json":              "emulator.json",
		"app/local.settings.sample.json": "local.settings.sample.json",
	}
	pages, _ := filepath.Glob("docs/*.md") // the pattern is well formed
	for _, page := range pages {
		files[filepath.ToSlash(page)] = page // for the README's links
	}
	for name, file := range appFiles {
		files["app/"+name] = file
	}

	var exe string
	if target.OS == "windows" {
		exe = ".exe"
	}
	tool := filepath.Join(r.scratch, "sbfunc-"+target.OS+"-"+target.Arch)
	if err := target.Build(ctx, ".", "./cmd/sbfunc", tool, "-X", versionVariable+"="+r.version); err != nil {
		return nil, err
	}
	files["sbfunc"+exe] = tool
	if files["app/bin/handler"+exe], err = r.handler(ctx, target); err != nil {
		return nil, err
	}
	if target != pack.Azure {
		files["app/bin/handler"+pack.PrebuiltSuffix], err = r.handler(ctx, pack.Azure)
	}
	return files, err
}

// handler builds cmd/handler, once for each target, and returns its path.
func (r release) handler(ctx context.Context, target pack.Target) (string, error) {
	out := filepath.Join(r.scratch, "handler-"+target.OS+"-"+target.Arch)
	if _, err := os.Stat(out); err == nil {
		return out, nil
	}
	_, err := target.BuildHandler(ctx, ".", layout.DefaultMain, out)
	return out, err
}
