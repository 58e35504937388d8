package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// origin is where a new app gets sbfunc: from a checkout, from a git URL, or
// from wherever Go finds modules.
type origin struct {
	checkout string // as go.mod names it
	gitURL   string
	version  string // or a branch or commit of gitURL
	// kept means that the module has sbfunc already, and goes on getting it from there.
	kept bool
}

const giveSource = "give --sbfunc the folder of a checkout of sbfunc, or its git URL"

// gitURL matches scheme://… and user@host:….
var gitURL = regexp.MustCompile(`^([a-z+]+://|[\w.-]+@[\w.-]+:)`)

func newOrigin(a App, s site) (origin, error) {
	switch {
	case gitURL.MatchString(a.Source):
		address, ref, _ := strings.Cut(a.Source, "#")
		if withoutUser(address) != address {
			return origin{}, errors.New("the URL is written to the app's files, so it must be a plain one, with no user or password: let git's credential helper supply them")
		}
		return origin{gitURL: address, version: cmp.Or(ref, "HEAD")}, nil
	case a.Source != "":
		if !isCheckout(a.Source) {
			return origin{}, fmt.Errorf("%s has no go.mod of %s: %s", a.Source, library, giveSource)
		}
		checkout, err := replacement(a.Source, s)
		return origin{checkout: checkout}, err
	case requirements(s.goMod)[library] != "":
		o := origin{kept: true}
		for _, r := range s.goMod.Replace {
			if r.Old.Path == library && r.New.Version == "" {
				o.checkout = r.New.Path
			}
		}
		return o, nil
	case !semver.IsValid(a.Version) || strings.HasSuffix(a.Version, "dirty"):
		return origin{}, fmt.Errorf("this tool's version, %s, is not one that Go can download: %s", a.Version, giveSource)
	}
	return origin{version: a.Version}, nil
}

// withoutUser returns an address without the credentials that one for HTTP may hold.
func withoutUser(address string) string {
	if !strings.HasPrefix(strings.ToLower(address), "http") {
		return address
	}
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return ""
	case u.User == nil:
		return address
	}
	u.User = nil
	return u.String()
}

// replacement returns a checkout as go.mod should name it. The path is relative if it was
// given so, or is in the repository, so that the two folders can move together.
func replacement(checkout string, s site) (string, error) {
	absolute, err := filepath.Abs(checkout)
	if err != nil || filepath.IsAbs(checkout) && !within(s.repository, absolute) {
		return absolute, err
	}
	path := cmp.Or(relative(s.module.Root, absolute), absolute) // it may be on another drive
	if !modfile.IsDirectoryPath(path) {
		path = "./" + path
	}
	return path, nil
}

// folder returns the absolute path of the checkout.
func (o origin) folder(s site) string {
	if filepath.IsAbs(o.checkout) {
		return o.checkout
	}
	return filepath.Join(s.module.Root, o.checkout)
}

// travelsWith reports whether a copy of the folder brings sbfunc along.
func (o origin) travelsWith(folder string, s site) bool {
	return s.vendored() || o.checkout != "" && !filepath.IsAbs(o.checkout) && within(folder, o.folder(s))
}

// setup returns what a teammate must do once before the app builds, as Markdown.
func (o origin) setup() string {
	switch {
	case o.kept:
	case o.checkout != "":
		return "The `replace` line in `go.mod` names a checkout of sbfunc. On another machine, put one there, or change the line."
	case o.gitURL != "":
		return fmt.Sprintf("On a new machine, first tell Go where sbfunc is. If `GOPRIVATE` has a value already, add to it after a comma.\n\n"+
			"```sh\ngit config --global url.%q.insteadOf https://%s\ngo env -w GOPRIVATE=%[2]s\n```", o.gitURL, library)
	}
	return ""
}

// remote is how a machine that has only the app's repository gets sbfunc. The zero remote needs nothing.
type remote struct {
	// URL is that of sbfunc's git repository, as far as this machine knows it.
	URL string
	// Commit is the one to clone in place of a checkout. Without it, Go fetches from URL.
	Commit string
}

// remote asks git and Go how they are set up, and dials nothing.
func (o origin) remote(ctx context.Context, s site) remote {
	ask := func(program string, args ...string) string {
		answer, _ := exec.CommandContext(ctx, program, args...).Output() // what is not known is left to the user
		return strings.TrimSpace(string(answer))
	}
	switch {
	case o.travelsWith(s.repository, s):
	case o.gitURL != "":
		return remote{URL: o.gitURL}
	case o.checkout != "":
		// Left to itself, git would answer for any repository around the checkout.
		own := "--git-dir=" + filepath.Join(o.folder(s), ".git")
		return remote{
			URL:    withoutUser(ask("git", own, "config", "remote.origin.url")),
			Commit: cmp.Or(ask("git", own, "rev-parse", "--verify", "--quiet", "HEAD"), "HEAD"),
		}
	case module.MatchPrefixPatterns(ask("go", "env", "GONOPROXY"), library):
		return remote{URL: cmp.Or(withoutUser(ask("git", "ls-remote", "--get-url", "https://"+library)), "https://"+library)}
	}
	return remote{}
}
