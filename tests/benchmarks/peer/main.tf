# The whole deployment for OpenTofu.
terraform {
  required_providers {
    openstack = { source = "registry.terraform.io/hashicorp/openstack" }
  }
}

variable "names" { type = set(string) }
variable "flavor" { type = string }
variable "cidrs" { type = map(string) }
variable "tcp_ports" { type = list(number) }
variable "public_key" { type = string }

locals {
  ports = { for pair in setproduct(var.names, keys(var.cidrs)) : join("-", pair) => pair }
  rules = { for pair in setproduct(var.names, var.tcp_ports) : join("-", pair) => pair }
}

provider "openstack" {}

data "openstack_networking_network_v2" "public" {
  name = "public"
}

resource "openstack_networking_network_v2" "this" {
  for_each = var.cidrs
  name     = "bench-${each.key}"
}

resource "openstack_networking_subnet_v2" "this" {
  for_each   = var.cidrs
  name       = "bench-${each.key}-v4"
  network_id = openstack_networking_network_v2.this[each.key].id
  cidr       = each.value
}

resource "openstack_networking_router_v2" "this" {
  name                = "bench-edge"
  external_network_id = data.openstack_networking_network_v2.public.id
}

resource "openstack_networking_router_interface_v2" "this" {
  router_id = openstack_networking_router_v2.this.id
  subnet_id = openstack_networking_subnet_v2.this["app"].id
}

resource "openstack_compute_keypair_v2" "this" {
  name       = "bench-deploy"
  public_key = var.public_key
}

resource "openstack_compute_servergroup_v2" "this" {
  name     = "bench-spread"
  policies = ["soft-anti-affinity"]
}

resource "openstack_networking_secgroup_v2" "this" {
  for_each = var.names
  name     = "bench-${each.key}"
}

resource "openstack_networking_secgroup_rule_v2" "this" {
  for_each          = local.rules
  security_group_id = openstack_networking_secgroup_v2.this[each.value[0]].id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = each.value[1]
  port_range_max    = each.value[1]
  remote_ip_prefix  = "10.0.0.0/8"
}

resource "openstack_networking_port_v2" "this" {
  for_each           = local.ports
  name               = each.key
  network_id         = openstack_networking_subnet_v2.this[each.value[1]].network_id
  security_group_ids = [openstack_networking_secgroup_v2.this[each.value[0]].id]
}

resource "openstack_networking_floatingip_v2" "this" {
  for_each   = var.names
  pool       = "public"
  port_id    = openstack_networking_port_v2.this["${each.key}-app"].id
  depends_on = [openstack_networking_router_interface_v2.this]
}

resource "openstack_compute_instance_v2" "this" {
  for_each    = var.names
  name        = each.key
  image_name  = "lab-image"
  flavor_name = var.flavor
  key_pair    = openstack_compute_keypair_v2.this.name
  scheduler_hints { group = openstack_compute_servergroup_v2.this.id }
  network { port = openstack_networking_port_v2.this["${each.key}-app"].id }
  network { port = openstack_networking_port_v2.this["${each.key}-db"].id }
}
