package odata

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"airbyte-sap/protocol/failure"
)

const (
	servicesRoot = "/sap/opu/odata/"
	catalogPath  = servicesRoot + "IWFND/CATALOGSERVICE;v=2"
	// expandTime leaves time for the slower way within Airbyte's limit for discover.
	expandTime = 2 * time.Minute
)

// Service is an entry of Gateway's catalog.
type Service struct {
	// Path is where it answers. Its name in the path may not be its technical name.
	Path        string
	Description string
	IsSAPs      bool
	// Sets are the names of its entity sets, perhaps in upper case, if the catalog gave them.
	Sets []string
}

type catalogEntry struct {
	Title, Description   string
	TechnicalServiceName string
	URL                  string `json:"ServiceUrl"`
	IsSapService         bool
	EntitySets           struct {
		Results []struct{ ID string } `json:"results"`
	}
}

func (e catalogEntry) size() int {
	size := 250 + len(e.Title) + len(e.Description) + len(e.TechnicalServiceName) + len(e.URL)
	for _, set := range e.EntitySets.Results {
		size += 32 + len(set.ID)
	}
	return size
}

// Catalog lists the services, with their entity sets if SAP can do that in good time.
func (c *Client) Catalog(ctx context.Context) ([]Service, error) {
	all := under(catalogPath, "ServiceCollection")
	quick, cancel := context.WithTimeout(ctx, expandTime)
	defer cancel()
	entries, err := list[catalogEntry](quick, c, catalogPath, all.with("$expand", "EntitySets"), once)
	if err != nil && !errors.Is(err, ErrLogon) {
		entries, err = list[catalogEntry](ctx, c, catalogPath, all, c.retry)
	}
	if e, refused := errors.AsType[*Error](err); refused && !failure.Is(err, failure.KindTransient) {
		return nil, failure.Config("The service catalog is closed: %w", e).
			Fix("Set service in each extract, so that the catalog is not needed. Or, for CATALOGSERVICE version 2: %s", failure.From(err).Advice)
	}
	if err != nil {
		return nil, err
	}
	services := make([]Service, len(entries))
	for i, e := range entries {
		services[i] = Service{Path: ServicePath(cmp.Or(e.URL, e.Title)), Description: e.TechnicalServiceName + " " + e.Description, IsSAPs: e.IsSapService}
		for _, set := range e.EntitySets.Results {
			services[i].Sets = append(services[i].Sets, set.ID)
		}
	}
	return services, nil
}

// ServicePath turns a service's URL, path or name, such as Z_SRV;v=0002 or /NS/Z_SRV, into its path.
func ServicePath(text string) string {
	text, _, _ = strings.Cut(text, "?")
	text = escape(strings.TrimSuffix(strings.TrimSuffix(text, "$metadata"), "/"))
	if root := strings.Index(strings.ToLower(text), servicesRoot); root >= 0 {
		return text[root:]
	}
	namespace, name, isNamespaced := strings.Cut(strings.TrimPrefix(text, "/"), "/")
	if !isNamespaced {
		namespace, name = "sap", namespace
	}
	return fmt.Sprintf("%s%s/%s", servicesRoot, namespace, name)
}

// ServiceName is the reverse of ServicePath.
func ServiceName(path string) string {
	name := path[len(servicesRoot):]
	if namespace, rest, _ := strings.Cut(name, "/"); strings.EqualFold(namespace, "sap") {
		return rest
	}
	return "/" + name
}

// IsUnknownService reports whether Gateway has no service of the name that was asked for.
func IsUnknownService(err error) bool { return hasCode(err, codeUnknownService) }
