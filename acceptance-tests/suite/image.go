package suite

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"

	"airbyte-sap/acceptance-tests/platform"
)

// imageConfig is the part of "image inspect" that Airbyte depends on.
type imageConfig struct {
	User       string
	Env        []string
	Entrypoint []string
	Labels     map[string]string
}

func testImage(ctx context.Context, image platform.Image, plan Plan) error {
	var stderr bytes.Buffer
	inspect := exec.CommandContext(ctx, image.Engine, "image", "inspect", "--format", "{{json .Config}}", image.Name)
	inspect.Stderr = &stderr
	out, err := inspect.Output()
	if err != nil {
		return fmt.Errorf("inspect %s: %w: %s", image.Name, err, &stderr)
	}
	var config imageConfig
	if err := json.Unmarshal(out, &config); err != nil {
		return fmt.Errorf("inspect %s: %w", image.Name, err)
	}
	p := config.check(plan)
	owned := image.Command(ctx, []string{"--entrypoint=sh"}, "-c", "[ -O /airbyte ]")
	if out, err := owned.CombinedOutput(); err != nil {
		p.addf("the image's user does not own /airbyte: %v: %s", err, out)
	}
	if out, err := image.Command(ctx, nil, "--version").Output(); err != nil || !slices.Contains(strings.Fields(string(out)), plan.Version) {
		p.addf("--version gives %q (%v), want %s", out, err, plan.Version)
	}
	return p.err()
}

func (c imageConfig) check(plan Plan) *problems {
	p := &problems{}
	for label, want := range map[string]string{
		"io.airbyte.name": plan.Repository, "io.airbyte.version": plan.Version, "org.opencontainers.image.version": plan.Version,
	} {
		if got := c.Labels[label]; got != want {
			p.addf("label %s is %q, but metadata.yaml says %q", label, got, want)
		}
	}
	entrypoint := strings.Join(c.Entrypoint, " ")
	if !path.IsAbs(entrypoint) || !slices.Contains(c.Env, "AIRBYTE_ENTRYPOINT="+entrypoint) {
		p.addf("ENTRYPOINT %q must be absolute and equal AIRBYTE_ENTRYPOINT", entrypoint)
	}
	if c.User != "airbyte" {
		p.addf("the user is %q, want airbyte", c.User)
	}
	return p
}
