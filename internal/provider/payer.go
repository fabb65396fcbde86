package provider

// payer names the account that the client's calls are charged to.
func (c *Client) payer() string {
	e := c.endpoint
	switch {
	case e.isFree(c.model):
		return "nobody, as the model is local"
	case e.key == "" && e.token == "":
		return "whoever runs " + e.url.Host + ", as no API key is set"
	case e.keySource == "PROCTOR_API_KEY", e.keySource == "PROCTOR_JUDGE_API_KEY":
		return "the API key in proctor's own settings, at " + e.url.Host
	}
	return "the API key in " + e.keySource + ", at " + e.url.Host
}
