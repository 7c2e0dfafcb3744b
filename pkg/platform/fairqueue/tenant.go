// Package fairqueue shares a limited resource between tenants, so that one tenant's load does not make another wait behind it.
package fairqueue

import "context"

type (
	tenantKey   struct{}
	priorityKey struct{}
)

// WithTenant returns a context whose work is scheduled as that of tenant.
func WithTenant(ctx context.Context, tenant string) context.Context {
	return context.WithValue(ctx, tenantKey{}, tenant)
}

// GetTenant returns the tenant of ctx. It is "" for the process's own work.
func GetTenant(ctx context.Context) string {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant
}

// WithPriority returns a context whose work never waits in a queue. Only small operations of a trusted caller may use it.
func WithPriority(ctx context.Context) context.Context {
	return context.WithValue(ctx, priorityKey{}, true)
}

// HasPriority reports whether ctx derives from a result of WithPriority.
func HasPriority(ctx context.Context) bool { return ctx.Value(priorityKey{}) != nil }
