package reply

import "time"

const MaxShared = maxShared

func (c *Client) RenewEvery(d time.Duration) { c.maxRenewal = d }
