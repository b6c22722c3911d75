package decide

// FirstInstall returns the arguments of a download and an install on a cluster that has nothing.
func FirstInstall(d Desired) Decision {
	s := &situation{Desired: d, Release: Release{Place: d.Target}}
	return s.withArguments(resolve())
}
