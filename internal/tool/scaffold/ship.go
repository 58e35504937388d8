package scaffold

import (
	"errors"
	"go/version"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// image is what the templates of the Dockerfile and its ignore file are filled in with.
type image struct {
	Name, Library, Go string
	// App leads from the build's context to the app, and Context back.
	App, Context string
	File         string
	// Lends means that the build cannot get sbfunc by itself, and is given this machine's copy.
	Lends bool
}

// In returns the path of one of the app's files, from the context.
func (i image) In(name string) string { return path.Join(i.App, name) }

// writeDockerfile plans an image of the app, beside any that the folder builds already.
func (c *changes) writeDockerfile(s site, from origin) error {
	goMod, err := c.goMod(s)
	if err != nil {
		return err
	}
	context := s.buildContext(goMod)
	i := image{
		Name: s.name, Library: library, Go: strings.TrimPrefix(version.Lang("go"+goVersion(goMod)), "go"),
		App: relative(context, s.dir), Context: relative(s.dir, context),
		File: c.freeName("", "Dockerfile"), Lends: !from.travelsWith(context, s),
	}
	if err := c.render(i.File, "Dockerfile", i); err != nil {
		return err
	}
	if i.File == "Dockerfile" && i.Context == "." {
		return c.addLines(".dockerignore", "dockerignore", i)
	}

	// The context's own ignore file may serve other images, so this one gets a file to itself.
	// Docker then reads only that, so it starts with what the user keeps out of images.
	shared, err := c.read(path.Join(i.Context, ".dockerignore"))
	own := i.File + ".dockerignore"
	switch {
	case err == nil && !c.exists(own):
		c.create(own, []byte(shared.text))
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return c.addLines(own, "dockerignore", i)
}

// buildContext returns the folder that holds all of the repository's code that the app is built from.
func (s site) buildContext(goMod *modfile.File) string {
	isSibling := func(r *modfile.Replace) bool {
		folder := filepath.Join(s.module.Root, r.New.Path)
		return r.New.Version == "" && !filepath.IsAbs(r.New.Path) && within(s.repository, folder) && !within(s.module.Root, folder)
	}
	switch {
	case slices.ContainsFunc(goMod.Replace, isSibling):
		return s.repository
	case within(s.repository, s.workspace):
		return s.workspace
	}
	return s.module.Root
}

// workflow is what the template of the GitHub workflow is filled in with. Its paths start at the repository.
type workflow struct {
	remote
	Name, Library string
	App, Module   string
	// Tests are the packages of the app, from its folder.
	Tests      []string
	Submodules bool
}

// writeWorkflow plans a workflow at the top of the repository, the one place where GitHub finds it.
func (c *changes) writeWorkflow(s site, sbfunc remote) error {
	top := relative(s.dir, s.repository)
	w := workflow{
		remote: sbfunc, Name: s.name, Library: library, App: relative(s.repository, s.dir), Module: relative(s.repository, s.module.Root),
		Tests: []string{"./..."}, Submodules: c.onDisk(path.Join(top, ".gitmodules")),
	}
	if !within(s.dir, s.main.In(s.dir)) {
		w.Tests = append(w.Tests, string(s.main))
	}
	name := c.freeName(path.Join(top, ".github/workflows"), s.name+".yml")
	if sbfunc != (remote{}) && !strings.HasPrefix(sbfunc.URL, "https://") {
		c.advise("GitHub must be able to clone sbfunc. Give its URL, with a token if it needs one, in the repository secret SBFUNC_GIT_URL.")
	}
	return c.render(name, "workflow.yml", w)
}

// freeName returns the path of a new file in folder, which has a prefix if the plain name is taken.
func (c *changes) freeName(folder, name string) string {
	for c.exists(path.Join(folder, name)) {
		name = "sbfunc." + name
	}
	return path.Join(folder, name)
}
