---
ansible_ssh_common_args: -o ProxyJump={{ ansible_user }}@{{ hostvars['bastion.k8s'].ansible_host }}
