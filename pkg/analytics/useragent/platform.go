package useragent

const (
	android  = "android"
	ios      = "ios"
	windows  = "windows"
	macos    = "macos"
	linux    = "linux"
	chromeos = "chromeos"
	other    = "other"
)

// ListSystems returns every value of Classification.System, which are also the systems that a rule may name.
func ListSystems() []string {
	return []string{android, ios, windows, macos, linux, chromeos, other}
}

// detectSystem does not use the product tokens, which have only one spelling of each system: a rule that redirects
// Android to an app store must also match in-app browsers. The order of the cases matters, because Windows Phone
// headers contain "Android", Android headers "Linux", and iOS headers "like Mac OS X".
func (h *parsedHeader) detectSystem() string {
	switch {
	case h.containsAny("windows phone", "kaios", "tizen", "web0s", "xbox"):
		return other
	case h.containsAny("android"):
		return android
	case h.containsAny("iphone", "ipad", "ipod"), h.isIPadInDesktopMode():
		return ios
	case h.containsAny("windows"):
		return windows
	case h.containsAny("macintosh"):
		return macos
	case h.containsAny("; cros "):
		return chromeos
	case h.containsAny("linux"):
		return linux
	}
	return other
}

// isIPadInDesktopMode matches a Macintosh platform with a product token that only iOS apps send.
// Safari in desktop mode sends none: its header equals that of Safari on a Mac.
func (h *parsedHeader) isIPadInDesktopMode() bool {
	return h.containsAny("macintosh") && !h.containsAny("iphone") &&
		h.containsAny("ipad", " mobile/", " crios/", " edgios/", " fxios/", " opios/", " opt/", " gsa/")
}

func (h *parsedHeader) detectDevice(system string) string {
	switch {
	case h.containsAny("smart-tv", "smarttv", "googletv", "android tv", "appletv", "hbbtv", " tv ", "bravia",
		"crkey", "roku", "; aft", "playstation", "xbox"):
		return "tv"
	// Android browsers send "Mobile" on a phone and omit it on a tablet.
	case h.product.isTablet, h.isIPadInDesktopMode(), system == android && h.containsAny("safari") && !h.containsAny("mobile"):
		return "tablet"
	case h.product.isMobile, system == android, system == ios, h.containsAny("mobile"):
		return "mobile"
	case h.product.isDesktop, system != other:
		return "desktop"
	}
	return other
}
