package servicebus

import (
	"fmt"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
)

// NewClient returns a client that dials on first use. options may be nil.
func NewClient(c app.Connection, options *azservicebus.ClientOptions) (*azservicebus.Client, error) {
	account, err := newAccount(c)
	if err != nil {
		return nil, err
	}
	return account.newClient(options)
}

// account makes one connection's clients. They share its credential, and so its
// cached token: a new credential would sign in again on every reconnect.
type account struct {
	app.Connection
	credential azcore.TokenCredential // nil with a connection string
}

func newAccount(c app.Connection) (account, error) {
	if c.ConnectionString() != "" {
		return account{Connection: c}, nil
	}
	credential, err := NewCredential(c)
	if err != nil {
		return account{}, fmt.Errorf("%s: %w", c.Setting, err)
	}
	return account{c, credential}, nil
}

func (a account) newClient(options *azservicebus.ClientOptions) (*azservicebus.Client, error) {
	if a.credential != nil {
		return azservicebus.NewClient(a.Namespace, a.credential, options)
	}
	client, err := azservicebus.NewClientFromConnectionString(a.ConnectionString(), options)
	if err != nil {
		// The SDK's text may quote the string.
		return nil, fmt.Errorf("%s is not a connection string that the SDK accepts: check each Name=value part", a.Setting)
	}
	return client, nil
}

// newHandlerClient returns a client that leaves retries to this package. Before a retry of its own, the
// SDK answers an error that it does not know by dropping the connection, with every other call on it.
// It reattaches an idle link even without retries.
func (a account) newHandlerClient(dial legible.Dialer) (*azservicebus.Client, error) {
	return a.newClient(&azservicebus.ClientOptions{
		ApplicationID:    "sbfunc",
		RetryOptions:     azservicebus.RetryOptions{MaxRetries: -1},
		NewWebSocketConn: dial,
	})
}

// NewCredential returns the identity of a connection that has no connection string, by the host's rules.
func NewCredential(c app.Connection) (azcore.TokenCredential, error) {
	get := c.Identity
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

// NewReceiver returns a peek-lock receiver. It attaches on first use.
func NewReceiver(client *azservicebus.Client, e app.Entity) (*azservicebus.Receiver, error) {
	var options azservicebus.ReceiverOptions
	if e.DeadLetters {
		options.SubQueue = azservicebus.SubQueueDeadLetter
	}
	if e.Subscription != "" {
		return client.NewReceiverForSubscription(e.Name, e.Subscription, &options)
	}
	return client.NewReceiverForQueue(e.Name, &options)
}
