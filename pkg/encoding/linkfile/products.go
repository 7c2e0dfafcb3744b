package linkfile

import (
	"slices"
	"strings"
)

// Product describes the files of one shortener.
type Product struct {
	Name string
	// Files names the product's exports and API responses that NewReader reads.
	Files string
	// IgnoresCase is set if the product resolves a code in any letter case.
	IgnoresCase bool

	// signatures holds, for each of the product's formats, the space-separated names that together identify it.
	signatures []string
	// names holds space-separated names that only this product uses for a field. They rank below the schema's.
	names map[field]string
	// ignoredNames holds names that look like restrictions, but do not keep a link from redirecting.
	ignoredNames []string
	// isZeroExpiryNever is set if an expiry of 0 means that the link never expires.
	isZeroExpiryNever bool
	// hasPasswordFlags is set if the password column has flags or hashes, and never a password such as "no".
	hasPasswordFlags bool
	// hasPunycodeCodes is set if the product stores a code such as café as xn--caf-dma.
	hasPunycodeCodes bool
	// templateMarker is the text that makes a target a template, if the product has templates.
	templateMarker string
}

const (
	ownProductName     = "shortfleet"
	netlifyProductName = "Netlify"
)

// ListProducts returns the products whose files NewReader detects, in the order of detection. The manual has the same table.
func ListProducts() []Product {
	return []Product{
		{Name: ownProductName, Files: "`export`, as JSON Lines or CSV", signatures: []string{"code short_url workspace version"}},
		{
			Name: "Bitly", Files: "The CSV export, or the JSON of `/v4/groups/ID/bitlinks`",
			signatures:   []string{"bitlink", "custom_bitlinks", "link custom_link", "link engagements"},
			ignoredNames: []string{"archived", "is_archived"},
		},
		{
			Name: "Chhoto URL", Files: "The JSON of `/api/all`, or the `urls` table as CSV",
			signatures:        []string{"shortlink longlink hits", "shortlink longlink expiry_time", "short_url long_url hits expiry_time"},
			names:             map[field]string{fieldTitle: "notes"},
			isZeroExpiryNever: true,
		},
		{
			Name: "Dub", Files: "The CSV export, or the JSON of `/links`", IgnoresCase: true,
			signatures:       []string{"short_link destination_url", "key short_link url", "domain key url"},
			names:            map[field]string{fieldIOSTarget: "ios", fieldAndroidTarget: "android", fieldOtherTargets: "geo test_variants"},
			ignoredNames:     []string{"archived"},
			hasPunycodeCodes: true,
		},
		{
			Name: "golink", Files: "The JSON Lines of `/.export`", IgnoresCase: true,
			signatures:     []string{"short long"},
			names:          map[field]string{fieldCode: "short", fieldTarget: "long"},
			templateMarker: "{{",
		},
		{
			Name: "Kutt", Files: "The JSON of `/api/v2/links`, or the `links` table as CSV",
			signatures:       []string{"address target"},
			names:            map[field]string{fieldCode: "address", fieldTitle: "description"},
			hasPasswordFlags: true,
		},
		{Name: netlifyProductName, Files: "`_redirects`"},
		{
			Name: "Rebrandly", Files: "The CSV export, or the JSON of `/v1/links`",
			signatures: []string{"slashtag", "id created_at short_url destination"},
			names:      map[field]string{fieldDomain: "domain_name"},
		},
		{
			Name: "Shlink", Files: "The web client's CSV export, or the JSON of `/rest/v3/short-urls`",
			signatures: []string{"short_code long_url"},
			names: map[field]string{
				fieldIOSTarget: "device_long_urls.ios", fieldAndroidTarget: "device_long_urls.android", fieldOtherTargets: "has_redirect_rules",
			},
		},
		{
			Name: "Short.io", Files: "The JSON of `/api/links`",
			signatures: []string{"original_url path"},
			names:      map[field]string{fieldCode: "path", fieldIOSTarget: "iphone_url", fieldAndroidTarget: "android_url", fieldOtherTargets: "split_url"},
		},
		{
			Name: "Sink", Files: "The JSON export", IgnoresCase: true,
			signatures: []string{"id slug url created_at", "slug url created_at updated_at"},
			names: map[field]string{
				fieldForwardQuery: "redirect_with_query", fieldIOSTarget: "apple", fieldAndroidTarget: "google", fieldOtherTargets: "geo",
			},
		},
		{
			Name: "YOURLS", Files: "The `yourls_url` table as CSV or TSV, or the JSON of `action=stats`",
			signatures: []string{"keyword url", "shorturl url timestamp ip"},
		},
		{
			Name: "Firebase Dynamic Links", Files: "The CSV export",
			signatures: []string{"short_link link"},
			names:      map[field]string{fieldTarget: "link", fieldTitle: "link_name name"},
		},
	}
}

// detectProduct returns the first product that has a signature within names, or the zero Product.
func detectProduct(names []string) Product {
	isPresent := map[string]bool{}
	for _, name := range names {
		isPresent[normalizeName(name)] = true
	}
	return findProduct(func(product Product) bool {
		return slices.ContainsFunc(product.signatures, func(signature string) bool {
			return !slices.ContainsFunc(strings.Fields(signature), func(name string) bool { return !isPresent[normalizeName(name)] })
		})
	})
}

func findProduct(isMatch func(Product) bool) Product {
	for _, product := range ListProducts() {
		if isMatch(product) {
			return product
		}
	}
	return Product{}
}
