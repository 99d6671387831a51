//! The operating systems that nodes can run.

use super::declare::choices;

choices! {
    pub enum AmiFamily {
        AmazonLinux2023 = "AmazonLinux2023",
        AmazonLinux2 = "AmazonLinux2",
        Bottlerocket = "Bottlerocket",
        BottlerocketFips = "BottlerocketFips",
        Ubuntu2004 = "Ubuntu2004",
        Ubuntu2204 = "Ubuntu2204",
        Ubuntu2404 = "Ubuntu2404",
        Ubuntu2604 = "Ubuntu2604",
        UbuntuPro2004 = "UbuntuPro2004",
        UbuntuPro2204 = "UbuntuPro2204",
        UbuntuPro2404 = "UbuntuPro2404",
        UbuntuPro2604 = "UbuntuPro2604",
        WindowsServer2019CoreContainer = "WindowsServer2019CoreContainer",
        WindowsServer2019FullContainer = "WindowsServer2019FullContainer",
        WindowsServer2022CoreContainer = "WindowsServer2022CoreContainer",
        WindowsServer2022FullContainer = "WindowsServer2022FullContainer",
        WindowsServer2025CoreContainer = "WindowsServer2025CoreContainer",
        WindowsServer2025FullContainer = "WindowsServer2025FullContainer",
    }
}

impl AmiFamily {
    pub fn is_windows(self) -> bool {
        self.as_str().starts_with("Windows")
    }

    pub fn is_ubuntu(self) -> bool {
        self.as_str().starts_with("Ubuntu")
    }

    pub fn is_bottlerocket(self) -> bool {
        matches!(self, Self::Bottlerocket | Self::BottlerocketFips)
    }
}
