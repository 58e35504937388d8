package scaffold

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
	"github.com/mattn/go-shellwords"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// stage is a stage of an image, with a folder for its file system.
type stage struct {
	root, workdir   string
	env, entrypoint []string
}

// dockerBuild is a run of docker build, which a test can carry out with this machine's go and unzip.
type dockerBuild struct {
	file, context string
	named         map[string]string // the folder of each --build-context
}

// documentedBuild returns the command at the top of a Dockerfile, as the user's shell reads it.
func documentedBuild(sh *shell, file string) dockerBuild {
	_, command, _ := strings.Cut(read(sh.t, sh.dir, file), "docker build ")
	command, _, _ = strings.Cut(command, "\n")
	args := strings.Split(sh.run("sh", "-c", `printf '%s\n' `+command), "\n")
	b := dockerBuild{context: filepath.Join(sh.dir, args[len(args)-1]), named: map[string]string{}}
	b.file = filepath.Join(b.context, "Dockerfile")
	for i, arg := range args {
		switch arg {
		case "--file":
			b.file = filepath.Join(sh.dir, args[i+1])
		case "--build-context":
			name, folder, _ := strings.Cut(args[i+1], "=")
			b.named[name] = folder
		}
	}
	return b
}

// rooted matches the start of an absolute path in a command.
var rooted = regexp.MustCompile(`([ =])/`)

// run follows the Dockerfile, and returns its stages in order.
func (b dockerBuild) run(sh *shell) []*stage {
	t := sh.t
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("only linux/amd64 can run the image")
	}
	sources := map[string]string{"": sent(sh, b.context, b.file+".dockerignore")}
	for name, folder := range b.named {
		sources[name] = sent(sh, folder, "")
	}
	var stages []*stage
	var s *stage
	for line := range strings.Lines(strings.ReplaceAll(read(t, b.file), "\\\n", "")) {
		instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		from := ""
		for strings.HasPrefix(rest, "--") && instruction != "#" {
			flag, after, _ := strings.Cut(rest, " ")
			if name, ok := strings.CutPrefix(flag, "--from="); ok {
				from = name
			}
			rest = strings.TrimSpace(after)
		}
		words, _ := shellwords.Parse(rest) // only for the instructions that take words
		switch instruction {
		case "", "#", "USER", "EXPOSE":
		case "FROM":
			s = newStage(sh, words[0])
			stages = append(stages, s)
			if name := words[len(words)-1]; sources[name] == "" {
				sources[name] = s.root
			}
		case "WORKDIR":
			s.workdir = filepath.Join(s.root, words[0])
			must(t, os.MkdirAll(s.workdir, 0o755))
		case "COPY":
			s.copy(sh, sources[from], words[:len(words)-1], words[len(words)-1])
		case "RUN":
			sh.in(s.workdir, s.env...).run("sh", "-c", rooted.ReplaceAllString(rest, "${1}"+s.root+"/"))
		case "ENV":
			s.env = append(s.env, words...)
		case "ENTRYPOINT":
			must(t, json.Unmarshal([]byte(rest), &s.entrypoint))
		default:
			t.Fatalf("this test cannot follow %s", line)
		}
	}
	return stages
}

func newStage(sh *shell, base string) *stage {
	s := &stage{root: sh.t.TempDir()}
	s.workdir = s.root
	if strings.HasPrefix(base, "golang:") {
		stack.WriteFile(sh.t, s.root, "etc/ssl/certs/ca-certificates.crt", "")
		stack.WriteFile(sh.t, s.root, "usr/local/go/lib/time/zoneinfo.zip", "")
	}
	return s
}

func (s *stage) copy(sh *shell, from string, names []string, to string) {
	target := filepath.Join(s.workdir, to)
	if path.IsAbs(to) {
		target = filepath.Join(s.root, to)
	}
	for _, name := range names {
		source := filepath.Join(from, name)
		info, err := os.Stat(source)
		must(sh.t, err)
		if info.IsDir() {
			source += "/." // its content
		}
		must(sh.t, os.MkdirAll(target, 0o755))
		sh.run("cp", "-R", source, target)
	}
}

// sent returns a copy of what Docker takes from a context. It reads ownIgnore if that exists, and else the folder's.
func sent(sh *shell, folder, ownIgnore string) string {
	rules, err := os.ReadFile(ownIgnore)
	if err != nil {
		rules, _ = os.ReadFile(filepath.Join(folder, ".dockerignore")) // without one, all is sent
	}
	// Unlike git's, each of Docker's patterns starts at the top.
	ignore := gitignore.New("")
	ignore.AddPatterns(regexp.MustCompile(`(?m)^(!?)([^#!\n])`).ReplaceAll(rules, []byte("$1/$2")), "")
	copied := sh.t.TempDir()
	must(sh.t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !ignore.MatchPath(name, false) {
			stack.WriteFile(sh.t, copied, name, read(sh.t, folder, name))
		}
		return err
	}))
	return copied
}

// answers starts the image with no host, on the local bus of the app in sh's folder, and wants its reply to an order.
func (s *stage) answers(sh *shell, function, want string) {
	t := sh.t
	bus := stack.Launch(t, sh.command(slices.Concat([]string{"sbfunc", "bus"}, stack.FreePorts)...))
	_, endpoint, _ := strings.Cut(bus.AwaitLine("Endpoint=sb://127.0.0.1:"), "Endpoint=")
	connection := "ServiceBusConnection=Endpoint=" + strings.TrimSpace(endpoint)

	_, err := os.Stat(filepath.Join(s.root, "tmp")) // where a command writes what it sends
	must(t, err)
	container := sh.command(filepath.Join(s.root, s.entrypoint[0]))
	container.Dir = s.workdir
	container.Env = slices.Concat(s.env, []string{
		connection, "TMPDIR=" + filepath.Join(s.root, "tmp"), "SBFUNC_HEALTH_ADDRESS=127.0.0.1:0",
		"RequestQueue=requests", "SBFUNC_REPLY=true", "SBFUNC_DEFAULT_REPLY_QUEUE=replies-default",
	})
	defer stack.Launch(t, container).Stop()

	if got := sh.in(sh.dir, connection).run("sbfunc", "call", "--function", function, `{"orderId": "1", "sku": "tea", "quantity": 2}`); !strings.Contains(got, want) {
		t.Errorf("the image replied %s", got)
	}
}
