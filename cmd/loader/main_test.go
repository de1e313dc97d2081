package main

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	servePlugin()
	testscript.Main(m, map[string]func(){"loader": main})
}

// inherited are the variables that choose a device and its compilers.
var inherited = []string{"LOADER_BACKEND", "CUDA_PATH", "CUDA_HOME", "ROCM_PATH", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "CXX", "CATCH2_PATH"}

func TestScripts(t *testing.T) {
	cache := t.TempDir()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("LOADER_CACHE", cache)
			env.Setenv("ROOT", root)
			for _, name := range inherited {
				if value, ok := os.LookupEnv(name); ok {
					env.Setenv(name, value)
				}
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "json": checkJSON, "xml": checkXML, "await": await,
		},
		Condition: func(name string) (bool, error) {
			if path, ok := strings.CutPrefix(name, "exists:"); ok {
				_, err := os.Stat(path)
				return err == nil, nil
			}
			switch name {
			case "root":
				return os.Geteuid() == 0, nil
			case "catch3":
				return os.Getenv("CATCH2_PATH") != "", nil
			case "ci":
				return os.Getenv("CI") == "true", nil
			}
			return false, fmt.Errorf("unknown condition %q", name)
		},
	})
}

// exits CODE COMMAND... runs a command that must exit with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err, code := ts.Exec(args[1], args[2:]...), 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// json FILE PATH=REGEXP... checks that the file is one document, and values in
// it. A path is keys and indexes with dots between, or ends in "length".
func checkJSON(ts *testscript.TestScript, _ bool, args []string) {
	var document any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &document))
	for _, arg := range args[1:] {
		path, want, _ := strings.Cut(arg, "=")
		value := document
		for key := range strings.SplitSeq(path, ".") {
			list, _ := value.([]any)
			object, _ := value.(map[string]any)
			if i, err := strconv.Atoi(key); err == nil && i < len(list) {
				value = list[i]
			} else if value = object[key]; key == "length" {
				value = len(list)
			}
		}
		if got := fmt.Sprint(value); !regexp.MustCompile(`(?s)^(` + want + `)$`).MatchString(got) {
			ts.Fatalf("%s is %q, want %q", path, got, want)
		}
	}
}

// xml FILE checks that the file is well formed.
func checkXML(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(xml.Unmarshal([]byte(ts.ReadFile(args[0])), new(struct{})))
}

// await FILE TEXT waits until the file holds the text.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if text, _ := os.ReadFile(ts.MkAbs(args[0])); strings.Contains(string(text), args[1]) {
			return
		}
	}
	ts.Fatalf("%s never held %q", args[0], args[1])
}
