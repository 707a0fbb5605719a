package mysqlrole

// CountReplicas returns how many are connected to a MySQL, or -1 if the user may not see them.
// A member of a group counts none then, since its group has each write before the commit.
func (q Query) CountReplicas() (int, error) {
	replicas, allowed, err := q.first("SHOW REPLICAS", "SHOW SLAVE HOSTS")
	if allowed || err != nil {
		return len(replicas), err
	}
	group, err := q.Variables("VARIABLES", "group_replication_group_name")
	if group["group_replication_group_name"] != "" {
		return 0, err
	}
	return -1, err
}
