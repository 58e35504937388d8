package app

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

// Connection is the way to a namespace: a connection string, or an identity.
type Connection struct {
	// Setting is the app setting that holds it, or the prefix of those that do.
	Setting string
	// Namespace is the host name, with its port if it has one.
	Namespace string

	entityPath string
	// Secrets live only inside these functions, where no formatting verb finds them.
	connectionString func() string
	credential       func() (azcore.TokenCredential, error)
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
		entityPath:       fields.Get("EntityPath"),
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
		Setting:    setting,
		Namespace:  endpoint.Host,
		credential: func() (azcore.TokenCredential, error) { return newCredential(setting, env) },
	}, nil
}

func newCredential(setting string, env Env) (azcore.TokenCredential, error) {
	get := func(key string) string { return env.Get(setting + "__" + key) }
	tenant, client, secret := get("tenantId"), get("clientId"), get("clientSecret")

	switch kind := strings.ToLower(get("credential")); {
	case kind == "managedidentity":
		var options azidentity.ManagedIdentityCredentialOptions
		if resource := get("managedIdentityResourceId"); resource != "" {
			options.ID = azidentity.ResourceID(resource)
		} else if client != "" {
			options.ID = azidentity.ClientID(client)
		}
		return azidentity.NewManagedIdentityCredential(&options)
	case kind == "workloadidentity":
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			TenantID: tenant, ClientID: client, TokenFilePath: get("tokenFilePath"),
		})
	case tenant != "" && client != "" && secret != "":
		return azidentity.NewClientSecretCredential(tenant, client, secret, nil)
	default:
		return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{TenantID: tenant})
	}
}

// NewClient returns a client that dials on first use. options may be nil.
func (c Connection) NewClient(options *azservicebus.ClientOptions) (*azservicebus.Client, error) {
	if c.connectionString != nil {
		client, err := azservicebus.NewClientFromConnectionString(c.connectionString(), options)
		if err != nil {
			// The SDK's text may quote the string.
			return nil, fmt.Errorf("%s is not a connection string that the SDK accepts: check each Name=value part", c.Setting)
		}
		return client, nil
	}
	credential, err := c.credential()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Setting, err)
	}
	return azservicebus.NewClient(c.Namespace, credential, options)
}

// IsLoopback reports whether the namespace is on this machine.
func (c Connection) IsLoopback() bool {
	host := (&url.URL{Host: c.Namespace}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
