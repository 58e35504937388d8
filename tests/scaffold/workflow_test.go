package scaffold

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var expression = regexp.MustCompile(`\$\{\{.*\}\}`)

// runTestJob carries out the scripts of a workflow's test job as a runner with no secrets would:
// on a fresh clone of the repository in sh's folder. It returns the first failure's output, or "".
func runTestJob(sh *shell, name string) (failure string) {
	t := sh.t
	runner := t.TempDir()
	clone, exported := filepath.Join(runner, "work"), filepath.Join(runner, "env")
	sh = sh.in(sh.dir, "RUNNER_TEMP="+runner, "GITHUB_ENV="+exported, "GIT_CONFIG_GLOBAL="+filepath.Join(runner, "gitconfig"), "GIT_CONFIG_NOSYSTEM=1")
	sh.run("git", "add", ".")
	sh.run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Snapshot")
	sh.run("git", "clone", ".", clone)

	var workflow struct {
		Env      map[string]string
		Defaults struct{ Run map[string]string }
		Jobs     map[string]struct {
			Steps []struct {
				Run       string
				Env, With map[string]string
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, clone, ".github", "workflows", name)), &workflow))
	steps := workflow.Jobs["test"].Steps
	if len(steps) == 0 {
		t.Fatal("the workflow has no test job")
	}
	for _, step := range steps {
		for _, input := range []string{"go-version-file", "cache-dependency-path"} {
			_, err := os.Stat(filepath.Join(clone, step.With[input]))
			must(t, err)
		}
		earlier, _ := os.ReadFile(exported) // no step may have written it
		env := slices.Concat(pairs(workflow.Env), strings.Fields(string(earlier)), pairs(step.Env))
		script := sh.in(filepath.Join(clone, workflow.Defaults.Run["working-directory"]), env...).command("bash", "-e", "-c", step.Run)
		if output, err := script.CombinedOutput(); err != nil {
			return step.Run + "\n" + string(output)
		}
	}
	return ""
}

func pairs(env map[string]string) (list []string) {
	for name, value := range env {
		list = append(list, name+"="+expression.ReplaceAllString(value, ""))
	}
	return list
}
