package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
)

// Connection is the way to a namespace: a connection string, or an identity.
type Connection struct {
	// Setting is the app setting that holds it, or the prefix of those that do.
	Setting string
	// Namespace is the host name, with its port if it has one.
	Namespace string

	// EntityPath is the one queue or topic that a connection string opens, if it names one.
	EntityPath string

	// Dial takes the place of the network and of TLS, for an app that runs inside a test.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	// Secrets live only inside these functions, where no formatting verb finds them.
	connectionString func() string
	identity         func(key string) string
}

// ConnectionString returns "" for an identity.
func (c Connection) ConnectionString() string {
	if c.connectionString == nil {
		return ""
	}
	return c.connectionString()
}

// Identity returns one of the settings that describe an identity, such as clientId.
func (c Connection) Identity(key string) string {
	if c.identity == nil {
		return ""
	}
	return c.identity(key)
}

// Connection finds the connection that a trigger names, by the host's rules.
func (e Env) Connection(name string) (Connection, error) {
	name = cmp.Or(name, "ServiceBus")
	if strings.Contains(name, "=") {
		return Connection{}, errors.New("must be the name of an app setting, not a connection string")
	}
	for _, setting := range []string{name, "AzureWebJobs" + name} {
		for _, setting := range []string{"ConnectionStrings__" + setting, setting} {
			if value := e.Get(setting); value != "" {
				return parseConnectionString(setting, value)
			}
		}
		if namespace := e.Get(setting + "__fullyQualifiedNamespace"); namespace != "" {
			return identityConnection(setting, namespace, e)
		}
	}
	return Connection{}, fmt.Errorf("set %[1]s (or AzureWebJobs%[1]s) to a connection string, or %[1]s__fullyQualifiedNamespace to a namespace", name)
}

// ParseConnection reads a connection string, or the host name of a namespace to
// reach with the default Azure credential. Errors call the value setting.
func ParseConnection(setting, value string) (Connection, error) {
	if strings.Contains(value, "=") {
		return parseConnectionString(setting, value)
	}
	return identityConnection(setting, value, nil)
}

func parseConnectionString(setting, value string) (Connection, error) {
	if strings.HasPrefix(value, "@Microsoft.") {
		return Connection{}, fmt.Errorf("%s is a reference that Azure could not resolve: check the app's access to it", setting)
	}
	// The SDK, unlike the host, takes the spaces around a part for text.
	parts := strings.Split(value, ";")
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	fields := NewEnv(parts)
	endpoint, err := url.Parse(fields.Get("Endpoint"))
	if err != nil || endpoint.Host == "" || cmp.Or(fields.Get("SharedAccessKey"), fields.Get("SharedAccessSignature")) == "" {
		return Connection{}, fmt.Errorf("%s is not a connection string: write Endpoint=sb://…;SharedAccessKeyName=…;SharedAccessKey=…", setting)
	}
	return Connection{
		Setting:          setting,
		Namespace:        endpoint.Host,
		EntityPath:       fields.Get("EntityPath"),
		connectionString: func() string { return strings.Join(parts, ";") },
	}, nil
}

func identityConnection(setting, namespace string, env Env) (Connection, error) {
	if !strings.Contains(namespace, "://") {
		namespace = "sb://" + namespace
	}
	endpoint, err := url.Parse(namespace)
	if err != nil || endpoint.Host == "" || strings.Contains(namespace, "=") {
		return Connection{}, fmt.Errorf("%s: the namespace must be a host name such as example.servicebus.windows.net", setting)
	}
	return Connection{
		Setting:   setting,
		Namespace: endpoint.Host,
		identity:  func(key string) string { return env.Get(setting + "__" + key) },
	}, nil
}

// IsLoopback reports whether the namespace is on this machine.
func (c Connection) IsLoopback() bool {
	host := (&url.URL{Host: c.Namespace}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
