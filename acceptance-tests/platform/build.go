package platform

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
)

// The connectors that Build knows.
const (
	CustomerDataCloud = "source-sap-customer-data-cloud"
	BW                = "source-sap-bw"
)

var builds sync.Map // connector name -> func() (Binary, error)

// Build compiles a connector of this checkout, once per process. Go's test cache cannot see the
// connector's sources through it, so run such tests with -count=1.
func Build(connector string) (Binary, error) {
	once, _ := builds.LoadOrStore(connector, sync.OnceValues(func() (Binary, error) { return build(connector) }))
	return once.(func() (Binary, error))()
}

func build(connector string) (Binary, error) {
	_, here, _, _ := runtime.Caller(0)
	root := filepath.Join(filepath.Dir(here), "..", "..")
	// Test processes run side by side: each links its own file, then renames it into the one place.
	path := filepath.Join(root, "bin", "test", connector)
	own := path + "." + strconv.Itoa(os.Getpid())
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", own, "./connectors/"+connector+"/cmd")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return Binary{}, fmt.Errorf("build %s: %w\n%s", connector, err, out)
	}
	return Binary{Path: path}, os.Rename(own, path)
}
