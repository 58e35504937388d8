package console

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
)

//go:embed web
var web embed.FS

// templates has each page by name, inside the layout. They are parsed on first use, which spares the other commands.
var templates = sync.OnceValue(func() map[string]*template.Template {
	layout := template.Must(template.New("layout.html").Funcs(templateFuncs).ParseFS(web, "web/*.html"))
	files, _ := fs.Glob(web, "web/pages/*.html") // the pattern is well formed
	pages := map[string]*template.Template{}
	for _, file := range files {
		pages[strings.TrimSuffix(path.Base(file), ".html")] = template.Must(template.Must(layout.Clone()).ParseFS(web, file))
	}
	return pages
})

// A page is what a route has to show.
type page struct {
	template string
	status   int // 200 if zero

	Title string
	Data  any
	// Live has the script keep the page itself current, and not only its frame. Busy has it ask more often.
	Live, Busy bool
	// Section is the path of the sidebar's link that the page belongs to.
	Section string
	// Function and Tab say which of a function's pages this is.
	Function *function
	Tab      string

	counted []counts // if the route has counted already

	*Frame // nil until the token has been given
}

// Frame is what surrounds every page.
type Frame struct {
	ReadOnly   bool
	Functions  []counts
	Namespaces []string
	// Trouble is why a function's counts cannot be read.
	Trouble []string
	Slow    bool
	// Oldest is that of the counts that were read longest ago.
	Oldest freshness
	// Current means that all the counts are.
	Current bool
	// OpenJobs are under way, or wait for a confirmation.
	OpenJobs int
	PollURL  string
}

func (c *Console) show(r request, p *page) {
	if p.Function = cmp.Or(p.Function, r.function); p.Function != nil {
		p.Section = p.Function.Path
	}
	if p.counted == nil {
		p.counted = c.count()
	}
	p.Frame = &Frame{ReadOnly: c.options.ReadOnly, Functions: p.counted, OpenJobs: c.jobs.open(), Current: true}
	for _, f := range p.Functions {
		if p.Current = p.Current && f.Current(); f.Age > p.Oldest.Age {
			p.Oldest = f.freshness
		}
		p.Namespaces = append(p.Namespaces, f.Function.Namespace())
		p.Slow = p.Slow || f.Slow
		p.Busy = p.Busy || !f.Known && f.Err == nil
		if f.Err != nil {
			p.Trouble = append(p.Trouble, f.Err.Error())
		}
	}
	p.Namespaces, p.Trouble = distinct(p.Namespaces), distinct(p.Trouble)
	if !p.Live {
		p.PollURL = "/frame?" + url.Values{"section": {p.Section}, "tab": {p.Tab}}.Encode()
	}
	p.write(r.w)
}

// frameOnly keeps the counts current on a page that does not change by itself.
func (c *Console) frameOnly(r request) (*page, error) {
	p := &page{template: "blank", Section: r.Form.Get("section")}
	functions, _ := c.app()
	if i := slices.IndexFunc(functions, func(f *function) bool { return f.Path == p.Section }); i >= 0 {
		p.Function, p.Tab = functions[i], r.Form.Get("tab")
	}
	return p, nil
}

// showLocked tells a request that the guard has refused nothing about the app.
func showLocked(r request, err error) {
	p := errorPage(r, err)
	if errors.Is(err, errLocked) {
		var back string // the page to open in place of this address
		if r.Method == http.MethodPost {
			back = r.cameFrom()
		}
		p = &page{template: "locked", status: http.StatusUnauthorized, Title: "Console", Data: struct {
			Back  string
			Wrong bool
		}{back, r.Form.Get("token") != ""}}
	}
	p.write(r.w)
}

func (p *page) write(w http.ResponseWriter) {
	var html bytes.Buffer
	if err := templates()[p.template].Execute(&html, p); err != nil {
		http.Error(w, "The page cannot be written, which is a fault in sbfunc: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	_, _ = html.WriteTo(w) // the browser may have moved on
}

// Counts returns those of the page's function.
func (p *page) Counts() counts {
	if i := slices.IndexFunc(p.Functions, func(c counts) bool { return c.Function == p.Function }); i >= 0 {
		return p.Functions[i]
	}
	return counts{Function: p.Function}
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
