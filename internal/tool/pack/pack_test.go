package pack

import (
	"archive/zip"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

// tree maps names to contents. A content of "-> TARGET" makes a link, and "-" no file.
type tree map[string]string

// program returns the header of an executable, which is all that packing reads.
func program(machine elf.Machine, abi elf.OSABI) string {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01"+string(rune(abi)))
	encoded, _ := binary.Append(nil, binary.LittleEndian, header)
	return string(encoded)
}

var linux = program(elf.EM_X86_64, elf.ELFOSABI_NONE)

var connection = "Endpoint=sb://example.invalid/;SharedAccessKeyName=a;SharedAccessKey=" + strings.Repeat("k", 43) + "="

// utf16 returns text as Windows PowerShell saves it.
func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func hostJSON(executable string) string {
	return `{"version": "2.0", "customHandler": {"description": {"defaultExecutablePath": "` + executable + `"}}}`
}

// newApp writes a small app with changes, in a folder that has a file named outside beside it.
func newApp(t *testing.T, changes tree) string {
	t.Helper()
	files := tree{"host.json": hostJSON("bin/handler"), "f/function.json": "{}", "bin/handler": linux, "../outside": "secret"}
	maps.Copy(files, changes)
	dir := filepath.Join(t.TempDir(), "app [1]")
	for name, content := range files {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			if err := os.Symlink(target, file); err != nil {
				t.Skip("this machine makes no links:", err)
			}
		} else if content != "-" {
			if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir
}

func write(t *testing.T, dir, command string, include ...string) ([]string, error) {
	return Write(t.Context(), Options{
		Dir: dir, Out: filepath.Join(dir, "dist", "handler.zip"), Commands: [][]string{strings.Fields(command)}, Include: include,
	})
}

func TestWhatIsPacked(t *testing.T) {
	for name, tt := range map[string]struct {
		files   tree
		command string
		include []string
		want    []string // besides the handler, host.json and f/function.json
	}{
		"nothing that is not asked for": {files: tree{"README.md": "", "docs/a.md": "", "bin/sbfunc": linux, "emulator.json": ""}},
		"every function's folder": {
			files: tree{"f/lib/a.py": "", "timer/function.json": "{}"},
			want:  []string{"f/lib/a.py", "timer/function.json"},
		},
		"no secret or source, even on request": {
			files: tree{
				"local.settings.json": "", "f/Local.Settings.prod.json": "", "local.settings.json.bak": "", ".env": "", "f/.env.local": "",
				"f/prod.env": "", ".azure/dev/config.json": "", ".git/config": "", "f/main.go": "", "go.mod": "", "f/.DS_Store": "",
				"dist/handler.zip": "the one before", ".funcignore": "!.env",
			},
			include: []string{"."},
		},
		"no copy or cousin of a secret file": {
			files: tree{
				"f/Copy of local.settings.json": "", "f/local.settings - Copy.json": "", "f/.local.settings.json.swp": "", "f/._local.settings.json": "",
				"f/.envrc": "", "f/.envrc.local": "", "f/.direnv/a": "", "f/.env~": "", "f/#.env#": "", "f/.env - Copy": "", "f/.env_prod": "", "f/.env2": "",
				"f/Copy of .env.local": "", "f/prod.env.bak": "", "f/.env.js": "", "f/.npmrc": "", "f/.ssh/id_rsa": "", "f/app.PublishSettings": "",
			},
		},
		"files that only look secret": {
			files: tree{
				"f/process.env.js": "", "f/a.environment": "", "f/env.py": "",
				"f/README": "SharedAccessKey=<your key> AccountKey=" + azuriteKey + strings.Repeat("A", 70) + "==",
			},
			want: []string{"f/process.env.js", "f/a.environment", "f/env.py", "f/README"},
		},
		"a script at the root, alone": {
			files: tree{"main.js": "", "other.js": "", "node": ""}, command: "node main.js --quiet /dev/stdin .", want: []string{"main.js"},
		},
		"a script with its folder": {
			files:   tree{"w/run.sh": "#!/bin/sh\n", "w/lib/a.sh": "", "conf/a.ini": ""},
			command: "./w/run.sh --config=conf/a.ini",
			want:    []string{"conf/a.ini", "w/lib/a.sh", "w/run.sh"},
		},
		"a program without the local builds beside it": {
			files: tree{"bin/tool": linux, "bin/sbfunc": linux}, command: "bin/tool", want: []string{"bin/tool"},
		},
		"an included folder": {files: tree{"node_modules/a/a.js": ""}, include: []string{"./node_modules/"}, want: []string{"node_modules/a/a.js"}},
		".funcignore as Notepad saves it": {
			files: tree{".funcignore": "\ufeff*.md\r\n# notes\r\n\r\n!keep.md\r\nvenv/\r\n", "f/a.md": "", "f/keep.md": "", "f/venv/python": "-> /usr/bin/python3"},
			want:  []string{"f/keep.md"},
		},
		"a link within the app": {files: tree{"common.py": "", "f/common.py": "-> ../common.py"}, want: []string{"f/common.py"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := write(t, newApp(t, tt.files), tt.command, tt.include...)
			if err != nil {
				t.Fatal(err)
			}
			want := slices.Sorted(slices.Values(append(tt.want, "bin/handler", "f/function.json", "host.json")))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for name, tt := range map[string]struct {
		files   tree
		command string
		include []string
		want    string
	}{
		"no handler":            {files: tree{"bin/handler": "-"}, want: "neither cmd/handler to build nor bin/handler"},
		"handler for Windows":   {files: tree{"bin/handler": "MZ"}, want: "bin/handler is not a linux/amd64 program"},
		"handler for Arm":       {files: tree{"bin/handler": program(elf.EM_AARCH64, elf.ELFOSABI_NONE)}, want: "not a linux/amd64"},
		"handler for FreeBSD":   {files: tree{"bin/handler": program(elf.EM_X86_64, elf.ELFOSABI_FREEBSD)}, want: "not a linux/amd64"},
		"handler outside":       {files: tree{"host.json": hostJSON("../handler")}, want: "defaultExecutablePath"},
		"backslash":             {files: tree{"host.json": hostJSON(`bin\\handler`)}, want: "with slashes"},
		"source that needs cgo": {files: source(tree{"db/c.go": "package db\nimport \"C\""}), want: "needs cgo"},
		"link out":              {files: tree{"f/a": "-> ../../outside"}, want: "f/a leads out of the app"},
		"linked folder outside": {files: tree{"up": "-> .."}, command: "cat up/outside", want: "up/outside leads out of the app"},
		"link to a secret":      {files: tree{".env": "", "f/a": "-> ../.env"}, want: "f/a is a link to .env"},
		"link in a circle":      {files: tree{"f/a": "-> ."}, want: "f/a is neither a file nor a link to one"},
		"broken link":           {files: tree{"f/a": "-> gone"}, want: "leads nowhere"},
		"command outside":       {command: "sh ../outside", want: "SBFUNC_COMMAND: ../outside is outside the app"},
		"command with a secret": {files: tree{".env": ""}, command: "node --env-file=.env", want: ".env is never packed"},
		"command ignored":       {files: tree{"a.js": "", ".funcignore": "*.js"}, command: "node a.js", want: ".funcignore leaves it out"},
		"command missing":       {command: "./gone.sh", want: "gone.sh"},
		"command for Windows":   {files: tree{"tool.exe": "MZ"}, command: "./tool.exe", want: "tool.exe is neither a linux/amd64 program nor a script"},
		"script with CRLF":      {files: tree{"a.sh": "#!/bin/sh\r\n"}, command: "./a.sh", want: "save it with LF"},
		"renamed settings":      {files: tree{"f/old.json": connection}, want: "f/old.json holds a connection string"},
		"a key in UTF-16":       {files: tree{"f/out.txt": utf16(connection)}, want: "f/out.txt holds a connection string"},
		"a storage key":         {files: tree{"f/a.ini": "AccountKey=" + strings.Repeat("k", 86) + "=="}, want: "f/a.ini holds a connection string"},
		"ignoring by drive":     {files: tree{".funcignore": "# a\r" + `C:\app\f\a`}, want: "line 2, "},
		"ignoring outside":      {files: tree{".funcignore": "../app/f/a"}, want: "matches nothing in the app"},
		"ignoring in Latin-1":   {files: tree{".funcignore": "caf\xe9"}, want: "save the file as UTF-8"},
		"ignoring a bad class":  {files: tree{".funcignore": "[[:digits:]]"}, want: "is not a pattern"},
		"include outside":       {include: []string{"../outside"}, want: "outside the app"},
		"include missing":       {include: []string{"gone"}, want: "gone"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newApp(t, tt.files)
			if _, err := write(t, dir, tt.command, tt.include...); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("got %v, want %q", err, tt.want)
			}
			if exists(filepath.Join(dir, "dist")) {
				t.Error("a zip was written")
			}
		})
	}
}

func TestAnAppFromAnotherPlatformPacksItsLinuxHandler(t *testing.T) {
	t.Setenv("AzureFunctionsJobHost__customHandler__description__defaultExecutablePath", "bin/handler.exe")
	dir := newApp(t, tree{"host.json": hostJSON("./bin/handler"), "bin/handler": "\xcf\xfa\xed\xfe", "bin/handler" + PrebuiltSuffix: linux})
	if _, err := write(t, dir, ""); err != nil {
		t.Fatal(err)
	}
	archive, err := zip.OpenReader(filepath.Join(dir, "dist", "handler.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	if got, err := fs.ReadFile(archive, "bin/handler"); string(got) != linux {
		t.Errorf("bin/handler is %q, %v", got, err)
	}
}

func TestSourceWithoutGoSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", "")
	if _, err := write(t, newApp(t, tree{"cmd/handler/main.go": ""}), ""); err == nil || !strings.Contains(err.Error(), "needs Go") {
		t.Errorf("got %v", err)
	}
}

func TestWaysToWriteAnIgnoredPath(t *testing.T) {
	const secret = "f/keys/a[1].txt"
	for _, text := range []string{
		`f/keys`, `f\keys`, `f\keys\`, `.\f\keys`, `\f\keys`, `f\\keys`, `f\keys\*.txt`, `**\keys\**`, `./f/keys/`, `./f/./keys`, `f//keys`, `"f/keys"`,
		`a\[1\].txt`, `f\keys\a\[1].txt`, "f/keys  # private", "\tkeys ", "# notes\rkeys\r", "# caf\xe9\nkeys", utf16("# notes\r\nkeys\r\n"),
		"*.txt\n!./f/b.txt", "*.txt\n" + `!f\b.txt`, "keys\n./b.txt",
	} {
		got, err := write(t, newApp(t, tree{".funcignore": text, secret: "", "f/b.txt": ""}), "")
		if err != nil || slices.Contains(got, secret) || !slices.Contains(got, "f/b.txt") {
			t.Errorf("%q: packed %q, %v", text, got, err)
		}
	}
}

func TestWarnings(t *testing.T) {
	for name, tt := range map[string]struct {
		files   tree
		command string
		want    string
	}{
		"an interpreter":           {files: tree{"a.py": ""}, command: "python3 a.py --key=secret", want: "SBFUNC_COMMAND needs python3,"},
		"one by its path":          {command: "/usr/bin/env KEY=secret /opt/node", want: "SBFUNC_COMMAND needs /opt/node,"},
		"a script's interpreter":   {files: tree{"a": "#!/usr/bin/env -S ruby -w\n"}, command: "./a", want: "a needs ruby,"},
		"a shell script":           {files: tree{"a": "#! /bin/sh -e\n"}, command: "./a"},
		"a shell":                  {files: tree{"a": ""}, command: "bash a"},
		"a packed interpreter":     {files: tree{"a.js": "", "node": linux}, command: "./node a.js"},
		"ignored in another case":  {files: tree{".funcignore": "Keys/", "f/keys/a": "", "f/keys/b": ""}, want: `"Keys/" misses files`},
		"ignored in the same case": {files: tree{".funcignore": "Keys/", "f/Keys/a": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			var progress strings.Builder
			dir := newApp(t, tt.files)
			_, err := Write(t.Context(), Options{Dir: dir, Out: filepath.Join(dir, "a.zip"), Commands: [][]string{strings.Fields(tt.command)}, Progress: &progress})
			got := progress.String()
			if err != nil || strings.Count(got, "warning:") != min(len(tt.want), 1) || !strings.Contains(got, tt.want) || strings.Contains(got, "secret") {
				t.Errorf("got %q, %v, want %q", got, err, tt.want)
			}
			out := filepath.Join(dir, "strict.zip")
			_, err = Write(t.Context(), Options{Dir: dir, Out: out, Commands: [][]string{strings.Fields(tt.command)}, Strict: true})
			if clean := tt.want == ""; (err == nil) != clean || exists(out) != clean {
				t.Errorf("when strict, got %v, and a zip: %t", err, exists(out))
			}
		})
	}
}

func TestAGivenHandlerReplacesTheBuild(t *testing.T) {
	dir := newApp(t, tree{"cmd/handler/main.go": "does not build", "bin/handler": "-", "mine": linux})
	for handler, want := range map[string]error{"mine": nil, "gone": fs.ErrNotExist} {
		_, err := Write(t.Context(), Options{Dir: dir, Out: filepath.Join(dir, "a.zip"), Handler: filepath.Join(dir, handler)})
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", handler, err, want)
		}
	}
}
