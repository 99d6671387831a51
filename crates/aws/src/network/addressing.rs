use async_trait::async_trait;
use aws_sdk_ec2::types::{self, AttributeBooleanValue, SubnetCidrBlockStateCode};
use eksact_model::resources::network::{Addressing, AddressingEdit};
use eksact_model::{Call, Driver, Fault, Live, Scope, Started, Status, Tags};

use crate::Aws;
use crate::fault::Called;
use crate::tagging::filter;

pub(super) fn read(subnet: &types::Subnet) -> Addressing {
    let block = subnet.ipv6_cidr_block_association_set().iter().find(|block| {
        block.ipv6_cidr_block_state().and_then(|state| state.state()) == Some(&SubnetCidrBlockStateCode::Associated)
    });
    let names = subnet.private_dns_name_options_on_launch();
    Addressing {
        subnet: subnet.subnet_id.clone().unwrap_or_default(),
        ipv6_cidr: block.and_then(|block| block.ipv6_cidr_block.clone()),
        assign_ipv6: Some(subnet.assign_ipv6_address_on_creation == Some(true)),
        hostname_type: names.and_then(|names| Some(names.hostname_type()?.as_str().to_owned())),
    }
}

/// It comes and goes with its subnet, so there is only editing to do.
#[async_trait]
impl Driver<Addressing> for Aws {
    async fn get(&self, _: &Scope, id: &str) -> Result<Option<Live<Addressing>>, Fault> {
        let subnet = self.subnets(filter("subnet-id", id)).await?.pop();
        Ok(subnet.map(|subnet| Live {
            id: id.to_owned(),
            spec: read(&subnet),
            observed: (),
            tags: Tags::new(),
            status: Status::Ready,
        }))
    }

    async fn create(&self, _: &Call, wanted: &Addressing) -> Result<String, Fault> {
        Ok(wanted.subnet.clone())
    }

    async fn edit(
        &self,
        _: &Call,
        live: &Live<Addressing>,
        wanted: &Addressing,
        edit: &AddressingEdit,
    ) -> Result<Started, Fault> {
        let modify = self.ec2().modify_subnet_attribute().subnet_id(&live.id);
        let modify = match edit {
            AddressingEdit::Ipv6Cidr => {
                let request = self
                    .ec2()
                    .associate_subnet_cidr_block()
                    .subnet_id(&live.id)
                    .set_ipv6_cidr_block(wanted.ipv6_cidr.clone());
                return request.send().await.called("ec2:AssociateSubnetCidrBlock").map(|_| Started::Done);
            }
            AddressingEdit::AssignIpv6 => modify.assign_ipv6_address_on_creation(
                AttributeBooleanValue::builder().set_value(wanted.assign_ipv6).build(),
            ),
            AddressingEdit::HostnameType => {
                modify.set_private_dns_hostname_type_on_launch(wanted.hostname_type.as_deref().map(Into::into))
            }
        };
        modify.send().await.called("ec2:ModifySubnetAttribute").map(|_| Started::Done)
    }

    async fn delete(&self, _: &Scope, _: &Live<Addressing>) -> Result<(), Fault> {
        Ok(())
    }
}
