package pack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

type cgoMode string

const (
	withCgo    cgoMode = "CGO_ENABLED=1"
	withoutCgo cgoMode = "CGO_ENABLED=0"
)

// goPackage is what go list says of a package.
type goPackage struct {
	ImportPath, Dir   string
	Standard          bool
	GoFiles, CgoFiles []string
}

// checkCgo refuses a handler that needs C code. The build for Azure has no cgo, and
// often succeeds all the same: Go drops the files, or takes a stub that fails when it is used.
// Where a package may have a real fallback, it only warns.
func (s *selection) checkCgo(ctx context.Context, main layout.Main) error {
	usingCgo, err := listPackages(ctx, s.root, main, withCgo)
	maps.DeleteFunc(usingCgo, func(_ string, p goPackage) bool { return p.Standard || len(p.CgoFiles) == 0 })
	if err != nil || len(usingCgo) == 0 {
		return err
	}
	packed, err := listPackages(ctx, s.root, main, withoutCgo)
	if err != nil {
		return err
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(usingCgo)) {
		if pure, linked := packed[name]; linked && !hasFallback(pure, usingCgo[name]) {
			errs = append(errs, fmt.Errorf("%s needs cgo, which pack cannot build for Azure: use a package in pure Go, or build a static linux/amd64 handler yourself and pass it with --handler", name))
		} else {
			s.warn("%s uses cgo, and the packed handler is built without it: run your tests with CGO_ENABLED=0 too", name)
		}
	}
	return errors.Join(errs...)
}

// listPackages returns the handler's packages by import path, broken ones included.
func listPackages(ctx context.Context, dir string, main layout.Main, cgo cgoMode) (map[string]goPackage, error) {
	output, err := Azure.goCommand(ctx, dir, cgo, main.Pattern(), "list", "-e", "-deps", "-json=ImportPath,Dir,Standard,GoFiles,CgoFiles")
	packages := map[string]goPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(output)); err == nil && decoder.More(); {
		var p goPackage
		err = decoder.Decode(&p)
		packages[p.ImportPath] = p
	}
	return packages, err
}

// hasFallback reports whether other files take the place of a package's cgo files, and none is a stub.
func hasFallback(pure, full goPackage) bool {
	replacements := slices.DeleteFunc(pure.GoFiles, func(name string) bool { return slices.Contains(full.GoFiles, name) })
	return len(replacements) > 0 && !slices.ContainsFunc(replacements, func(name string) bool { return isStub(filepath.Join(pure.Dir, name)) })
}

// isStub knows a stub by its message, such as "requires cgo to work".
func isStub(name string) bool {
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
	if err != nil {
		return false // the build says what is wrong
	}
	for node := range ast.Preorder(file) {
		if text, ok := node.(*ast.BasicLit); ok && strings.Contains(strings.ToLower(text.Value), "cgo") && strings.Contains(text.Value, " ") {
			return true
		}
	}
	return false
}
