---
# Only the bastion has a floating IP.
ansible_ssh_common_args: -o ProxyJump={{ ansible_user }}@{{ hostvars['bastion.cluster'].ansible_host }}
